package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Endpoint;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.ChildJvm;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Rig;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A peer in another process stops for a while, or dies, at the default timeouts. */
class FailingPeerStressIT {
    private static final String TRANSPORTS = "io.softverbs.provider.netty.SocketKind#transports";
    private static final int IN_FLIGHT = 16;

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void aPeerStoppedForTwoSecondsLosesNoConnection(String io) throws Exception {
        try (Rig rig = SocketKind.ipv4(io).rig();
                ChildJvm peer = start(io)) {
            End end = rig.end(rig.first(), QueuePairType.RC);
            SendRequest write = connect(end, peer);
            // So the peer is stopped with requests of its own outstanding, and their timers running.
            rig.await("the peer's writes", () -> end.counter("dma_writes") > 1000);

            peer.signal("STOP");
            postAll(end, write);
            Thread.sleep(2000);
            Expect.assertEmpty(end.sends);
            peer.signal("CONT");

            IntStream.range(0, IN_FLIGHT).forEach(end::sent);
            assertTrue(end.counter("ack_timeouts") > 0);
            long writes = end.counter("dma_writes");
            rig.await("more of the peer's writes", () -> end.counter("dma_writes") > writes + 1000);
            assertEquals("RTS", peer.ask("state"));
        }
    }

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void sendingToAKilledPeerExceedsTheRetriesAndFlushes(String io) throws Exception {
        try (Rig rig = SocketKind.ipv4(io).rig();
                ChildJvm peer = start(io)) {
            End end = rig.end(rig.first(), QueuePairType.RC);
            SendRequest write = connect(end, peer);
            end.run(write);
            end.receive(99);

            peer.kill();
            postAll(end, write);

            end.sendFailed(0, CompletionStatus.RETRY_EXC_ERR, "8 tries", "may be gone");
            IntStream.range(1, IN_FLIGHT).forEach(id -> end.sendFailed(id, CompletionStatus.WR_FLUSH_ERR));
            end.receiveFailed(99, CompletionStatus.WR_FLUSH_ERR);
        }
    }

    private static ChildJvm start(String io) throws IOException {
        return new ChildJvm(
                entry -> true,
                List.of("--enable-native-access=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"),
                Writer.class,
                io);
    }

    private static SendRequest connect(End end, ChildJvm peer) throws IOException {
        SendRequest write = connect(end, peer.ask(describe(end)));
        assertEquals("RTS", peer.ask("start"));
        return write;
    }

    /** Connects to the end that {@link #describe} described, and returns a write to its memory. */
    private static SendRequest connect(End end, String remote) {
        String[] words = remote.split(" ", -1);
        end.qp.connect(Endpoint.parse(words[0]));
        return end.request(0, End.MEMORY_BYTES).write(Long.parseLong(words[1]), Integer.parseInt(words[2]));
    }

    private static String describe(End end) {
        return end.qp.endpoint() + " " + end.memory.address() + " " + end.memory.remoteKey();
    }

    private static void postAll(End end, SendRequest write) {
        IntStream.range(0, IN_FLIGHT).forEach(id -> end.post(write.id(id)));
    }

    /** The peer. It writes without pause, and answers each line with the state of its queue pair. */
    static final class Writer {
        public static void main(String[] arguments) throws IOException {
            BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            Rig rig = SocketKind.ipv4(arguments[0]).rig();
            End end = rig.end(rig.first(), QueuePairType.RC);
            String description = describe(end);
            SendRequest write = connect(end, commands.readLine());
            System.out.println(description);
            Thread writer = new Thread(() -> {
                postAll(end, write);
                while (true) {
                    end.post(write.id(Expect.nextCompletion(end.sends).id()));
                }
            });
            writer.setDaemon(true);
            for (String command = commands.readLine(); command != null; command = commands.readLine()) {
                if (command.equals("start")) {
                    writer.start();
                }
                System.out.println(end.qp.state());
            }
        }
    }
}
