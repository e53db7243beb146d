package io.softverbs.provider.handlers;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The server of docs/event-loops.md, at a small scale; {@link EventLoopStressIT} has the large one. */
class EventLoopTest {
    @OnRealTransports
    void servesOnANettyEventLoopAndFreesEachClient(Rig rig) throws Exception {
        EventLoopGroup group = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
        try {
            EventLoop loop = group.next();
            EchoServer server = new EchoServer(rig.second(), 0, loop);
            int objects = SoftDevice.of(rig.second()).openObjects().size();
            EchoLoad load = new EchoLoad(rig.first(), server.listener.address(), 20, group.next());
            assertEquals(1000, load.exchange(50).get());
            load.disconnect();
            rig.await(
                    "the server to free its clients",
                    () -> SoftDevice.of(rig.second()).openObjects().size() == objects);
        } finally {
            group.shutdownGracefully(0, 0, TimeUnit.SECONDS).await();
        }
    }

    @OnSimulation
    void servesInASimulationThatLosesPackets(Rig rig) {
        rig.simulation().loss(0.02);
        EchoServer server = new EchoServer(rig.second(), 0, Runnable::run);
        ManualLoop clientLoop = new ManualLoop();
        EchoLoad load = new EchoLoad(rig.first(), server.listener.address(), 20, clientLoop);
        CompletableFuture<Long> echoed = load.exchange(50);
        for (clientLoop.runAll(); !echoed.isDone(); clientLoop.runAll()) {
            assertTrue(rig.simulation().runUntil(() -> !clientLoop.isIdle(), Duration.ofMinutes(1)));
        }
        assertEquals(1000, echoed.join());
    }
}
