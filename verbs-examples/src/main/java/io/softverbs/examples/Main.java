package io.softverbs.examples;

import io.softverbs.api.Mtu;
import io.softverbs.examples.cli.ByteSize;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.Spelling;
import io.softverbs.examples.example.ExampleCommand;
import io.softverbs.examples.nvme.NvmeTargetCommand;
import io.softverbs.examples.perf.PerfCommand;
import io.softverbs.examples.pingpong.RcPingPong;
import io.softverbs.examples.pingpong.SrqPingPong;
import io.softverbs.examples.pingpong.UcPingPong;
import io.softverbs.examples.pingpong.UdPingPong;
import io.softverbs.examples.pingpong.XrcPingPong;
import io.softverbs.examples.rping.Rping;
import io.softverbs.examples.simulate.Simulate;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Runs a command. The exit status is 0 for success, 1 for a failure and 2 for wrong usage. */
@Command(
        name = "softverbs",
        description = "An RDMA adapter in pure Java. With no host a command is the server, with a host the client.",
        footer = {"%nExample:", "  softverbs rc-pingpong --pair"},
        synopsisSubcommandLabel = "COMMAND",
        versionProvider = Main.Version.class,
        subcommands = {
            DevInfo.class,
            RcPingPong.class,
            UcPingPong.class,
            UdPingPong.class,
            SrqPingPong.class,
            XrcPingPong.class,
            Rping.class,
            PerfCommand.class,
            NvmeTargetCommand.class,
            ExampleCommand.class,
            Simulate.class,
        })
public final class Main {
    @Mixin
    Root root = new Root();

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    private Main() {}

    /** What every command inherits. */
    @Command(name = "softverbs")
    static final class Root {
        @Option(
                names = {"-h", "--help"},
                usageHelp = true,
                scope = ScopeType.INHERIT,
                description = "Show this help.")
        boolean help;
    }

    /** Runs the command and exits with its status. */
    @SuppressWarnings("DefaultCharset") // a terminal expects the platform's
    public static void main(String[] args) {
        System.exit(run(new PrintWriter(System.out, true), new PrintWriter(System.err, true), args));
    }

    /** Runs the command and returns its exit status. */
    public static int run(PrintWriter out, PrintWriter err, String... args) {
        CommandLine commands = commandsFor(args)
                .registerConverter(Mtu.class, Main::mtu)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOut(out)
                .setErr(err)
                .setUsageHelpWidth(110)
                .setUsageHelpLongOptionsMaxWidth(28)
                .setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .setParameterExceptionHandler(Main::misused)
                .setExecutionExceptionHandler(Main::failed);
        if (args.length == 0) {
            commands.usage(err);
            return ExitCode.USAGE;
        }
        try {
            return commands.execute(respell(commands, args));
        } catch (OutOfMemoryError e) {
            return report(
                    commands,
                    new Failure("out of memory (" + e.getMessage()
                            + "); ask for less, or raise the JVM's limit in JAVA_OPTS"));
        }
    }

    /** Reading every command's annotations is a good part of the start-up time, so read only the one that is named. */
    private static CommandLine commandsFor(String[] args) {
        for (Class<?> command : Main.class.getAnnotation(Command.class).subcommands()) {
            if (args.length > 0 && command.getAnnotation(Command.class).name().equals(Spelling.plain(args[0]))) {
                return new CommandLine(new Root()).addSubcommand(command);
            }
        }
        return new CommandLine(new Main());
    }

    /** Replaces the command and its long flags by the spellings that it declares, so that - and _ both do. */
    private static String[] respell(CommandLine commands, String[] args) {
        CommandLine command = commands.getSubcommands().get(Spelling.plain(args[0]));
        if (command == null) {
            return args;
        }
        String[] respelled = args.clone();
        respelled[0] = command.getCommandName();
        for (int i = 1; i < args.length; i++) {
            String flag = args[i].split("=", 2)[0];
            for (String declared : command.getCommandSpec().optionsMap().keySet()) {
                if (flag.startsWith("--") && Spelling.plain(declared).equals(Spelling.plain(flag))) {
                    respelled[i] = declared + args[i].substring(flag.length());
                }
            }
        }
        return respelled;
    }

    private static Mtu mtu(String text) {
        long bytes = new ByteSize().convert(text);
        return Arrays.stream(Mtu.values())
                .filter(mtu -> mtu.bytes() == bytes)
                .findFirst()
                .orElseThrow(() -> new TypeConversionException("'" + text + "' is not 256, 512, 1024, 2048 or 4096"));
    }

    private static int misused(ParameterException e, String[] args) {
        String message = String.valueOf(e.getMessage());
        if (e instanceof UnmatchedArgumentException unmatched && !unmatched.isUnknownOption()) {
            Set<String> names = e.getCommandLine().getSubcommands().keySet();
            String argument = unmatched.getUnmatched().get(0);
            message = names.isEmpty()
                    ? "'" + argument + "' is one argument too many"
                    : "there is no command '" + argument + "'; the commands are " + String.join(", ", names);
        }
        return report(e.getCommandLine(), Failure.usage(message));
    }

    private static int failed(Exception e, CommandLine command, ParseResult parsed) {
        return report(command, Failure.of(e));
    }

    private static int report(CommandLine command, Failure failure) {
        String name = command.getCommandSpec().qualifiedName();
        command.getOut().flush();
        command.getErr().println(name + ": " + failure.getMessage() + (failure.isUsage() ? " (see --help)" : ""));
        command.getErr().flush();
        return failure.isUsage() ? ExitCode.USAGE : ExitCode.SOFTWARE;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"softverbs " + Objects.requireNonNullElse(version, "(not packaged)")};
        }
    }
}
