package io.softverbs.examples.pingpong;

import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.TransportType;
import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.TcpControl;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The ping-pongs that exchange 52-byte address records, run a {@link PingPongLoop} and print its speed. */
abstract class TimedPingPong extends PingPongCommand {
    private static final byte[] DONE = "done\0".getBytes(StandardCharsets.US_ASCII);

    @Option(
            names = {"-n", "--iters"},
            paramLabel = "COUNT",
            description = "The number of exchanges. Default: 1000.")
    int iterations = 1000;

    @Option(
            names = {"-r", "--rx-depth"},
            paramLabel = "COUNT",
            description = "The receives to keep posted. Default: 500.")
    int receiveDepth = 500;

    @Option(
            names = {"-c", "--chk"},
            description = "Check every message that arrives.")
    boolean check;

    /** What the Linux program fills its messages with. */
    byte fill = 0x7B;

    /** Readies a queue pair to talk to a peer's. */
    interface Connector {
        void connect(QueuePair local, AddressRecord remote);
    }

    @Override
    void validate() {
        Failure.requireRange("-n", iterations, 1, Integer.MAX_VALUE);
        Failure.requireRange("-r", receiveDepth, 1, Integer.MAX_VALUE);
    }

    /** Connects RC or UC queue pairs. */
    final Connector connector(Mtu mtu) {
        return (qp, remote) -> qp.connect(remote.endpoint(mtu), overrides(qp, mtu));
    }

    /** Exchanges addresses over TCP, in as many records as the Linux program sends, and runs the exchange. */
    final void meetAndPlay(End end, PingPongLoop loop, int records, Connector connector)
            throws IOException, InterruptedException {
        if (end.device().transport() == TransportType.IWARP) {
            throw new Failure(
                    "iWARP connects only through the connection manager, which this command does not use; try rc-pingpong");
        }
        List<QueuePair> qps = loop.queuePairs();
        List<AddressRecord> local =
                qps.stream().map(qp -> AddressRecord.of(qp.endpoint())).toList();
        // ibv_ud_pingpong has a colon where the others have their last comma.
        String separator = qps.get(0).type() == QueuePairType.UD ? ":" : ",";
        local.forEach(record -> end.out().println("  local address:  " + record.describe(separator)));
        try (TcpControl control = TcpControl.open(end)) {
            if (end.isClient()) {
                send(control, local, records);
            }
            List<byte[]> remote = new ArrayList<>();
            while (remote.size() < records) {
                remote.add(control.receive(AddressRecord.LENGTH));
            }
            for (int i = 0; i < qps.size(); i++) {
                AddressRecord record = AddressRecord.decode(end, remote.get(i));
                end.out().println("  remote address: " + record.describe(","));
                connector.connect(qps.get(i), record);
            }
            loop.postReceives();
            if (end.isClient()) {
                control.send(DONE);
            } else {
                send(control, local, records);
                control.receive(DONE.length);
            }
            loop.play();
            control.finish();
            lingerAfterLoss(end);
        }
    }

    /** A Linux peer does not wait for us, but resends for ever if our last acknowledgement was lost. */
    private static void lingerAfterLoss(End end) throws InterruptedException {
        Map<String, Long> counters = end.device().counters();
        if (!end.isPaired()
                && Stream.of("retransmits", "duplicate_requests", "sequence_naks_sent")
                        .anyMatch(name -> counters.getOrDefault(name, 0L) > 0)) {
            Thread.sleep(1000);
        }
    }

    private static void send(Control control, List<AddressRecord> local, int records)
            throws IOException, InterruptedException {
        for (int i = 0; i < records; i++) {
            control.send((i < local.size() ? local.get(i) : AddressRecord.UNUSED).encode());
        }
    }
}
