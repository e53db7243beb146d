package io.softverbs.examples.pingpong;

import io.softverbs.api.Capability;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairType;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The counterpart of {@code ibv_uc_pingpong}. */
@Command(
        name = "uc-pingpong",
        description = "Play ping-pong on an unreliable connection, like ibv_uc_pingpong.",
        footer = {"%nExample:", "  softverbs uc-pingpong --pair"})
public final class UcPingPong extends TimedPingPong {
    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            description = MTU_HELP)
    Mtu mtu = Mtu.MTU_1024;

    @Override
    void play(End end) throws IOException, InterruptedException {
        Devices.require(end.device(), Capability.UC);
        PingPongLoop loop = new PingPongLoop(end, this, 1, 0);
        loop.create(QueuePairType.UC);
        meetAndPlay(end, loop, 1, connector(mtu));
    }
}
