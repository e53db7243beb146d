package io.softverbs.examples.cli;

import io.softverbs.api.Device;
import io.softverbs.api.cm.ServiceAddress;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every two-ended command, as a picocli mixin, and the running of one end or both. */
public final class Ends {
    /** The name of the thread that runs the server of a pair. */
    public static final String SERVER_THREAD = "server";

    /** What one end does. In a pair, two threads run it at once, and one is interrupted if the other fails. */
    public interface Program {
        /** Runs as the client or as the server, whichever the end is. */
        void run(End end) throws IOException, InterruptedException;
    }

    @Spec(Spec.Target.MIXEE)
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(
            names = {"-d", "--ib-dev"},
            paramLabel = "SPEC",
            description = Devices.SPEC_HELP
                    + " Default: roce:127.0.0.1, or for a client the address that routes to its host.")
    @Nullable
    String spec;

    @Option(names = "--pair", description = "Run both ends in this process, on two devices. Implied by -d loop.")
    boolean pair;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "Give up when the other end is silent this long. Default: 20.")
    int timeoutSeconds = 20;

    private InetAddress serverHost = Devices.LOCALHOST;

    /** Creates the defaults. */
    public Ends() {}

    /** Sets the address of the device that a server opens when there is no {@code -d}. */
    public void serveOn(InetAddress host) {
        serverHost = host;
    }

    /** Takes the values of {@code -i} and of the flag for the GID index, each null if it was not given. */
    public void choosePort(@Nullable Integer port, @Nullable Integer gidIndex) {
        if (gidIndex != null) {
            Failure.requireRange("the GID index", gidIndex, 0, 255);
        }
        spec = AdapterFlags.apply(spec, port, gidIndex);
    }

    /** Returns whether both ends are to run in this process. */
    public boolean isPaired() {
        return pair || (spec != null && Devices.isLoop(spec));
    }

    /**
     * Runs the client if there is a host, both ends if they are paired, and else the server.
     *
     * @param port the server's port; a pair takes a free one unless {@code -p} was given
     */
    public void run(@Nullable String host, int port, Program program) throws IOException, InterruptedException {
        Failure.requireRange("the port", port, host == null ? 0 : 1, 65535);
        Failure.requireRange("--timeout", timeoutSeconds, 1, 86_400);
        if (isPaired() && host != null) {
            throw Failure.usage((pair ? "--pair" : "-d loop")
                    + " runs both ends in this process, so it takes no host, but '" + host + "' was given");
        }
        boolean anyPort = isPaired() && !command.commandLine().getParseResult().hasMatchedOption("-p");
        End.Meeting meeting = new End.Meeting(
                new CompletableFuture<>(), anyPort ? 0 : port, isPaired(), Duration.ofSeconds(timeoutSeconds));
        if (isPaired()) {
            runPair(meeting, program);
            return;
        }
        ServiceAddress server = host == null ? null : resolve(host, port);
        if (server != null) {
            meeting.server().complete(server);
        }
        try (Device device = open(server)) {
            program.run(new End(
                    device,
                    server != null,
                    meeting,
                    command.commandLine().getOut(),
                    command.commandLine().getErr()));
        }
    }

    private Device open(@Nullable ServiceAddress server) throws IOException {
        if (spec == null) {
            return server == null
                    ? Devices.open("roce:" + Devices.literal(serverHost))
                    : Devices.openToward(server.host());
        }
        return Devices.open(spec);
    }

    /** Reads {@code HOST} or {@code HOST@LID}. */
    private static ServiceAddress resolve(String host, int port) {
        Matcher parts = Pattern.compile("([^@]+)(?:@(\\d{1,5}))?").matcher(host.strip());
        if (!parts.matches()) {
            throw Failure.usage("'" + host + "' is not HOST or HOST@UDP_PORT");
        }
        int lid = parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2));
        Failure.requireRange("the host's UDP port", lid, 0, 65535);
        return ServiceAddress.of(parts.group(1), port).withLid(lid);
    }

    private void runPair(End.Meeting meeting, Program program) throws InterruptedException {
        PrintWriter hidden = new PrintWriter(Writer.nullWriter());
        try (Device first = spec == null ? Devices.openRoce(Devices.LOCALHOST) : Devices.open(spec);
                Device second = Devices.open(Devices.sibling(spec == null ? "roce:127.0.0.1" : spec))) {
            BlockingQueue<Optional<Failure>> outcomes = new LinkedBlockingQueue<>();
            List<Thread> threads = List.of(
                    start(new End(first, false, meeting, hidden, hidden), program, outcomes),
                    start(
                            new End(
                                    second,
                                    true,
                                    meeting,
                                    command.commandLine().getOut(),
                                    command.commandLine().getErr()),
                            program,
                            outcomes));
            try {
                for (int i = 0; i < threads.size(); i++) {
                    Optional<Failure> failure = outcomes.take();
                    if (failure.isPresent()) {
                        throw cause(failure.get(), outcomes);
                    }
                }
            } finally {
                threads.forEach(Thread::interrupt);
                for (Thread thread : threads) {
                    thread.join(meeting.timeout().toMillis());
                }
            }
        }
    }

    /**
     * Returns the failure to report. When one end fails, the other's "connection closed" can be the first to arrive.
     */
    private static Failure cause(Failure first, BlockingQueue<Optional<Failure>> outcomes) throws InterruptedException {
        if (!first.isHangUp()) {
            return first;
        }
        Optional<Failure> second = outcomes.poll(1, TimeUnit.SECONDS);
        return second == null ? first : second.orElse(first);
    }

    private static Thread start(End end, Program program, BlockingQueue<Optional<Failure>> outcomes) {
        Thread thread = new Thread(
                () -> {
                    try {
                        program.run(end);
                        outcomes.add(Optional.empty());
                    } catch (IOException | InterruptedException | RuntimeException | Error e) {
                        outcomes.add(Optional.of(Failure.of(e)));
                    }
                },
                end.isClient() ? "client" : SERVER_THREAD);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
