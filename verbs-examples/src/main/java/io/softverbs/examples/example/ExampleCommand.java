package io.softverbs.examples.example;

import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.Spelling;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Lists the examples, or runs one. */
@Command(
        name = "example",
        description = "Run a small program that shows one feature and checks it. With no name, list them.",
        footer = {"%nExample:", "  softverbs example atomics -d roce:127.0.0.1"})
public final class ExampleCommand implements Callable<Integer> {
    private record Entry(String name, String summary, Example example) {}

    private static List<Entry> entries() {
        return List.of(
                new Entry(
                        "connect", "the connection manager: listen, reject, accept, disconnect", new ConnectExample()),
                new Entry("inline", "data inside the request: no registration, and one DMA fewer", new InlineExample()),
                new Entry(
                        "immediate",
                        "32 bits in the peer's completion, on a write and on a send",
                        new ImmediateExample()),
                new Entry("atomics", "a shared counter and a lock in a server's memory", new AtomicsExample()),
                new Entry("read-write", "one-sided writes and reads, with a gather list", new ReadWriteExample()),
                new Entry("kv", "a key-value store whose clients use READ and compare-and-swap", new KeyValueExample()),
                new Entry(
                        "file-copy",
                        "a file through a small ring, with WRITE_WITH_IMM and credits",
                        new FileCopyExample()),
                new Entry(
                        "replicated-log",
                        "three nodes that agree on a log by WRITE and READ, and change leader",
                        new ReplicatedLogExample()),
                new Entry("wqe", "requests as bytes in the ring, and the device obeying them", new WqeExample()),
                new Entry("windows", "lending part of a region, and revoking the key", new WindowsExample()),
                new Entry("multicast", "one datagram to every member of a group", new MulticastExample()),
                new Entry("errors", "common mistakes and their explanations", new ErrorsExample()),
                new Entry("lso", "one large send that arrives as three TCP/IPv4 frames", new LsoExample()),
                new Entry("lso-custom", "a large send with a rule set of one's own", new CustomLsoExample()),
                new Entry("dc", "one initiator that reaches three targets reliably", new DcExample()),
                new Entry(
                        "cross-channel",
                        "a relay that forwards with no call by its program",
                        new CrossChannelExample()),
                new Entry(
                        "allreduce",
                        "four devices that find a sum with waits, enables and calc",
                        new AllreduceExample()));
    }

    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Parameters(arity = "0..1", paramLabel = "NAME", description = "The example.")
    @Nullable
    String name;

    @Option(
            names = {"-d", "--ib-dev"},
            paramLabel = "SPEC",
            description = Devices.SPEC_HELP + " Default: loop.")
    String spec = "loop";

    @Option(names = "--pair", description = "Accepted; an example always runs all its ends in this process.")
    boolean pair;

    /** Creates the command. */
    public ExampleCommand() {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        PrintWriter out = command.commandLine().getOut();
        if (name == null) {
            entries().forEach(entry -> out.printf("%-14s %s%n", entry.name(), entry.summary()));
            return 0;
        }
        Example chosen = find(name);
        try (ExampleDevices devices = new ExampleDevices(spec, out)) {
            chosen.run(devices);
        }
        out.println("ok");
        return 0;
    }

    static Example find(String name) {
        String wanted = Spelling.plain(name);
        return entries().stream()
                .filter(entry -> entry.name().equals(wanted))
                .map(Entry::example)
                .findFirst()
                .orElseThrow(() -> Failure.usage("there is no example '" + name + "'; the examples are "
                        + entries().stream().map(Entry::name).collect(Collectors.joining(", "))));
    }
}
