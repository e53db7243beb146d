package io.softverbs.examples.pingpong;

import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairType;
import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.End;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The counterpart of {@code ibv_rc_pingpong}. */
@Command(
        name = "rc-pingpong",
        description = "Play ping-pong on a reliable connection, like ibv_rc_pingpong.",
        footer = {"%nExample:", "  softverbs rc-pingpong --pair -s 65536 -n 100"})
public final class RcPingPong extends TimedPingPong {
    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            description = MTU_HELP)
    @Nullable
    Mtu mtu;

    @Option(
            names = {"-R", "--rdma_cm"},
            description = Control.MANAGED_HELP)
    boolean managed;

    @Override
    void play(End end) throws IOException, InterruptedException {
        PingPongLoop loop = new PingPongLoop(end, this, 1, 0);
        if (!Control.isManaged(end, managed, mtu)) {
            loop.create(QueuePairType.RC);
            meetAndPlay(end, loop, 1, connector(Objects.requireNonNullElse(mtu, Mtu.MTU_1024)));
            return;
        }
        try (Control control = Control.open(end, true)) {
            QueuePair qp = control.connect(loop.domain(), loop.config(QueuePairType.RC), null, ackTimeout);
            loop.add(qp);
            loop.postReceives();
            // The swap also tells the client that the server's receives are posted, which iWARP needs.
            AddressRecord local = AddressRecord.of(qp.endpoint());
            AddressRecord remote = AddressRecord.decode(end, control.swap(end, local.encode()));
            end.out().println("  local address:  " + local.describe(","));
            end.out().println("  remote address: " + remote.describe(","));
            loop.play();
            control.finish();
        }
    }
}
