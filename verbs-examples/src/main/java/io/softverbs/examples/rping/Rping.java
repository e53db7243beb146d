package io.softverbs.examples.rping;

import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.cli.ByteSize;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Ends;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Connects through the connection manager, and bounces a text with RDMA reads and writes. */
@Command(
        name = "rping",
        description =
                "Connect through the connection manager and ping with RDMA reads and writes, as Linux's rping does.",
        footer = {
            "%nExample:",
            "  softverbs rping --pair -C 3 -v -V",
            "  softverbs rping -s &",
            "  softverbs rping -c -a 127.0.0.1 -C 10 -V"
        })
public final class Rping implements Callable<Integer> {
    // Room for the longest "rdma-ping-N: ", and the most that Linux's rping takes.
    private static final int MIN_SIZE = 26;
    private static final int MAX_SIZE = 65_535;
    private static final int PAIR_COUNT = 10;

    @Mixin
    Ends ends = new Ends();

    @Option(names = "-s", description = "Be the server, which is the default without -c.")
    boolean server;

    @Option(names = "-c", description = "Be the client.")
    boolean client;

    @Option(
            names = "-a",
            paramLabel = "ADDRESS",
            description = "The server's address; a client may add @UDP_PORT if the server's device is not on 4791.")
    @Nullable
    String address;

    @Parameters(arity = "0..1", paramLabel = "HOST", description = "Short for -c -a HOST.")
    @Nullable
    String host;

    @Option(names = "-p", paramLabel = "PORT", description = "The server's port. Default: 7174.")
    int port = 7174;

    @Option(names = "-C", paramLabel = "COUNT", description = "How many pings. Default: no end, or 10 for a pair.")
    int count;

    @Option(
            names = "-S",
            converter = ByteSize.OfMessage.class,
            paramLabel = "BYTES",
            description = "The size of a ping; a server's must be no less. Default: 64.")
    int size = 64;

    @Option(names = "-V", description = "Check that the data comes back unchanged.")
    boolean validate;

    @Option(names = "-v", description = "Print the data.")
    boolean verbose;

    @Option(names = "-P", description = "Serve any number of clients, until stopped.")
    boolean persistent;

    /** Creates the command. */
    public Rping() {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        Failure.requireRange("-S", size, MIN_SIZE, MAX_SIZE);
        Failure.requireRange("-C", count, 0, Integer.MAX_VALUE);
        String serverHost = host != null ? host : client ? address : null;
        if (server && (client || host != null)) {
            throw Failure.usage("-s and " + (client ? "-c" : "a host") + " exclude each other");
        }
        if (host != null && address != null) {
            throw Failure.usage("the server is named twice, by -a and by '" + host + "'");
        }
        if (client && serverHost == null) {
            throw Failure.usage("a client needs the server's address; give it with -a");
        }
        if (persistent && (serverHost != null || ends.isPaired())) {
            throw Failure.usage("-P is only for a server that runs alone");
        }
        InetAddress bound = serverHost == null && address != null
                ? ServiceAddress.of(address, 0).host()
                : null;
        if (bound != null && !bound.isAnyLocalAddress()) {
            ends.serveOn(bound);
        }
        ends.run(serverHost, port, end -> {
            if (end.isClient()) {
                ping(end);
            } else {
                serve(
                        end,
                        bound == null
                                ? end.listenAddress()
                                : ServiceAddress.of(bound, end.listenAddress().port()));
            }
        });
        return 0;
    }

    private void ping(End end) throws InterruptedException {
        int pings = count == 0 && end.isPaired() ? PAIR_COUNT : count;
        try (PingLink link = new PingLink(end, Connection.create(end.device()))) {
            PingClient pinger = new PingClient(link, size);
            link.connect();
            for (int ping = 0; pings == 0 || ping < pings; ping++) {
                byte[] text = PingClient.text(ping & Integer.MAX_VALUE, size);
                byte[] echo = pinger.bounce(text);
                if (validate && !Arrays.equals(text, echo)) {
                    throw new Failure("ping " + ping + " came back changed, from byte " + Arrays.mismatch(text, echo));
                }
                if (verbose) {
                    end.out().println("ping data: " + PingLink.untilNul(echo));
                }
            }
            link.disconnect();
        }
        end.out().println(pings + " pings of " + size + " bytes" + (validate ? ", all verified" : ""));
    }

    private void serve(End end, ServiceAddress local) throws InterruptedException {
        try (Listener listener = Listener.open(end.device(), PortSpace.TCP, local)) {
            end.listening(listener.address());
            while (persistent) {
                Connection request = listener.awaitRequest();
                Thread thread = new Thread(() -> answerAndCarryOn(end, request), "rping");
                thread.setDaemon(true);
                thread.start();
            }
            answer(end, listener.awaitRequest());
        }
    }

    private void answerAndCarryOn(End end, Connection request) {
        try (request) {
            answer(end, request);
        } catch (InterruptedException | RuntimeException e) {
            end.err().println("warning: a client was lost: " + Failure.of(e).getMessage());
        }
    }

    private void answer(End end, Connection request) throws InterruptedException {
        try (PingLink link = new PingLink(end, request)) {
            PingServer ponger = new PingServer(link, size);
            link.accept();
            long pings = 0;
            for (String text = ponger.echo(); text != null; text = ponger.echo()) {
                pings++;
                if (verbose) {
                    end.out().println("server ping data: " + text);
                }
            }
            end.out().println(pings + " pings from " + request.remoteAddress());
        }
    }
}
