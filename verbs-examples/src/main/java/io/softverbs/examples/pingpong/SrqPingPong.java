package io.softverbs.examples.pingpong;

import io.softverbs.api.Capability;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairType;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The counterpart of {@code ibv_srq_pingpong}. */
@Command(
        name = "srq-pingpong",
        description = "Play ping-pong on connections that share their receives, like ibv_srq_pingpong.",
        footer = {"%nExample:", "  softverbs srq-pingpong --pair -q 8"})
public final class SrqPingPong extends TimedPingPong {
    /** The Linux program always exchanges this many records. */
    private static final int MAX_QUEUE_PAIRS = 256;

    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            description = MTU_HELP)
    Mtu mtu = Mtu.MTU_1024;

    @Option(
            names = {"-q", "--num-qp"},
            paramLabel = "COUNT",
            description = "The number of queue pairs; -n is their total. Default: 16.")
    int queuePairs = 16;

    /** Creates the command. */
    public SrqPingPong() {
        fill = 0;
    }

    @Override
    void validate() {
        super.validate();
        Failure.requireRange("-q", queuePairs, 1, MAX_QUEUE_PAIRS);
        if (receiveDepth < queuePairs) {
            throw Failure.usage(
                    "-r is " + receiveDepth + ", but each of the " + queuePairs + " queue pairs needs a receive");
        }
    }

    @Override
    void play(End end) throws IOException, InterruptedException {
        Devices.require(end.device(), Capability.SRQ);
        PingPongLoop loop = new PingPongLoop(end, this, queuePairs, 0);
        loop.shareReceives();
        for (int i = 0; i < queuePairs; i++) {
            loop.create(QueuePairType.RC);
        }
        meetAndPlay(end, loop, MAX_QUEUE_PAIRS, connector(mtu));
    }
}
