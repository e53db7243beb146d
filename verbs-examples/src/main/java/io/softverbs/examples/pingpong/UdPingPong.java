package io.softverbs.examples.pingpong;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import picocli.CommandLine.Command;

/** The counterpart of {@code ibv_ud_pingpong}. */
@Command(
        name = "ud-pingpong",
        description = "Play ping-pong with datagrams, like ibv_ud_pingpong.",
        footer = {"%nExample:", "  softverbs ud-pingpong --pair -e"})
public final class UdPingPong extends TimedPingPong {
    private static final int ROUTING_HEADER = 40;
    private static final int QUEUE_KEY = 0x11111111;

    /** Creates the command. */
    public UdPingPong() {
        size = 1024;
    }

    @Override
    void play(End end) throws IOException, InterruptedException {
        Devices.require(end.device(), Capability.UD);
        int mtu = end.device().queryPort().activeMtu().bytes();
        if (size > mtu) {
            throw Failure.usage("-s is " + size + ", but a datagram holds at most the port's MTU of " + mtu + " bytes");
        }
        PingPongLoop loop = new PingPongLoop(end, this, 1, ROUTING_HEADER);
        loop.create(QueuePairType.UD);
        meetAndPlay(end, loop, 1, (qp, remote) -> {
            qp.activate(new QueuePairAttributes().queueKey(QUEUE_KEY));
            AddressHandle peer = loop.domain().createAddressHandle(AddressVector.of(remote.gid(), remote.lid()));
            loop.request().to(peer, remote.queuePair(), QUEUE_KEY);
        });
    }
}
