package io.softverbs.examples.pingpong;

import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.examples.cli.ByteSize;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Ends;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The flags that every ping-pong has. */
abstract class PingPongCommand implements Callable<Integer> {
    static final int MAX_SIZE = 1 << 30;
    static final String MTU_HELP = "The path MTU: 256, 512, 1024, 2048 or 4096. Default: 1024.";

    @Mixin
    Ends ends = new Ends();

    @Parameters(arity = "0..1", paramLabel = "HOST", description = "The server. Without it, be the server.")
    @Nullable
    String host;

    @Option(
            names = {"-p", "--port"},
            paramLabel = "PORT",
            description = "The server's port; 0 takes a free one. Default: 18515.")
    int port = 18515;

    @Option(
            names = {"-s", "--size"},
            converter = ByteSize.OfMessage.class,
            paramLabel = "BYTES",
            description = "The size of a message. Default: ${DEFAULT-VALUE}.")
    int size = 4096;

    @Option(
            names = {"-e", "--events"},
            description = "Sleep on completion events instead of polling.")
    boolean events;

    @Option(
            names = {"-u", "--qp-timeout"},
            paramLabel = "N",
            description = "Resend after 4.096 us * 2^N, on reliable connections. Default: 16 (0.27 s).")
    int ackTimeout = 16;

    @Option(
            names = {"-g", "--gid-idx"},
            paramLabel = "INDEX",
            description = "The GID of a real adapter. An emulated device has one, and ignores this.")
    @Nullable
    Integer gidIndex;

    @Option(
            names = {"-i", "--ib-port"},
            paramLabel = "PORT",
            description = "The port of a real adapter. An emulated device has only port 1.")
    @Nullable
    Integer devicePort;

    @Option(
            names = {"-l", "--sl"},
            paramLabel = "LEVEL",
            description = "Accepted; the service level has no effect.")
    int serviceLevel;

    /** Refuses wrong values of the subclass's own flags. */
    abstract void validate();

    abstract void play(End end) throws IOException, InterruptedException;

    @Override
    public final Integer call() throws IOException, InterruptedException {
        Failure.requireRange("-s", size, 0, MAX_SIZE);
        Failure.requireRange("-u", ackTimeout, 0, 31);
        ends.choosePort(devicePort, gidIndex);
        Failure.requireRange("-l", serviceLevel, 0, 15);
        validate();
        ends.run(host, port, this::play);
        return 0;
    }

    /** Returns the attributes in which a connection differs from the defaults. */
    final QueuePairAttributes overrides(QueuePair qp, Mtu mtu) {
        QueuePairAttributes attributes = new QueuePairAttributes().pathMtu(mtu);
        return qp.type() == QueuePairType.UC ? attributes : attributes.timeout(ackTimeout);
    }
}
