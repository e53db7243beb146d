package io.softverbs.examples.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Reader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A command that is running or has run: in this JVM, in one of its own, or in the Linux guest. */
public final class Run implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final Pattern LISTENING = Pattern.compile("waiting for a client on \\S+:(\\d+)(@\\d+)?\\R");

    private final String title;
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();
    private FutureTask<Integer> status;
    private Runnable stop;

    private Run(String title) {
        this.title = title;
    }

    /** Starts {@code softverbs ARGUMENTS} on a thread of this JVM. The arguments are split at spaces. */
    public static Run start(String arguments) {
        Run run = new Run("softverbs " + arguments);
        Thread thread = run.begin(() -> Main.run(
                new PrintWriter(run.out, true),
                new PrintWriter(run.err, true),
                words(arguments).toArray(String[]::new)));
        run.stop = thread::interrupt;
        return run;
    }

    /** Runs {@code softverbs ARGUMENTS} in this JVM, expects success, and returns its output. */
    public static String output(String arguments) {
        try (Run run = start(arguments)) {
            return run.expectSuccess();
        }
    }

    /** Runs {@code softverbs ARGUMENTS} in this JVM, expects that exit status and one line of error, and returns the line. */
    public static String error(int status, String arguments) {
        try (Run run = start(arguments)) {
            return run.expectError(status);
        }
    }

    /** Starts {@code softverbs ARGUMENTS} in a JVM of its own. */
    public static Run spawn(String arguments) {
        return process("softverbs " + arguments, java(Main.class, arguments), () -> {});
    }

    /** Starts a test's main class in a JVM of its own. */
    public static Run spawn(Class<?> main, String arguments) {
        return process(main.getSimpleName() + " " + arguments, java(main, arguments), () -> {});
    }

    /** Returns the command line of a JVM like this one, tuned to start fast. */
    static List<String> java(Class<?> main, String arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-ea",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(words(arguments));
        return command;
    }

    /** Starts any program. */
    public static Run process(List<String> command) {
        return process(String.join(" ", command), command, () -> {});
    }

    static Run process(String title, List<String> command, Runnable beforeKill) {
        Process process;
        try {
            process = new ProcessBuilder(command).start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Run run = new Run(title);
        FutureTask<Long> errors = new FutureTask<>(() -> copy(process.errorReader(), run.err));
        daemon(errors);
        run.begin(() -> {
            copy(process.inputReader(), run.out);
            errors.get();
            return process.waitFor();
        });
        run.stop = () -> {
            beforeKill.run();
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.toHandle().destroyForcibly();
        };
        return run;
    }

    private static long copy(Reader from, Writer to) throws IOException {
        try (from) {
            return from.transferTo(to);
        }
    }

    private static List<String> words(String arguments) {
        return arguments.isBlank() ? List.of() : List.of(arguments.strip().split(" +"));
    }

    private Thread begin(Callable<Integer> body) {
        status = new FutureTask<>(body);
        return daemon(status);
    }

    private static Thread daemon(Runnable body) {
        Thread thread = new Thread(body);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** Waits until a softverbs server listens, and returns its port. Start it with {@code -p 0} to get a free one. */
    public int awaitPort() {
        return Integer.parseInt(await(LISTENING).group(1));
    }

    /** As {@link #awaitPort}, but returns the arguments that lead a client to this server on 127.0.0.1. */
    public String awaitAddress() {
        Matcher address = await(LISTENING);
        return "-p " + address.group(1) + " 127.0.0.1" + Objects.requireNonNullElse(address.group(2), "");
    }

    /** Waits until the output or the errors hold a match. */
    public Matcher await(Pattern pattern) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (true) {
            boolean last = status.isDone()
                    || System.nanoTime() > deadline
                    || Thread.currentThread().isInterrupted();
            Matcher matcher = pattern.matcher(out() + err());
            if (matcher.find()) {
                return matcher;
            }
            assertFalse(last, () -> "never printed " + pattern + ": " + this);
            LockSupport.parkNanos(5_000_000);
        }
    }

    /** Waits for the end and returns the exit status. */
    public int status() {
        return status(PATIENCE);
    }

    /** As {@link #status()}, for a command that takes long. */
    public int status(Duration patience) {
        try {
            return status.get(patience.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException | ExecutionException | TimeoutException e) {
            throw new AssertionError("did not finish: " + this, e);
        }
    }

    /** Waits for exit status 0 and returns the output. */
    public String expectSuccess() {
        return expectSuccess(PATIENCE);
    }

    /** As {@link #expectSuccess()}, for a command that takes long. */
    public String expectSuccess(Duration patience) {
        assertEquals(0, status(patience), this::toString);
        return out();
    }

    /** Waits for that exit status, checks that the command gave one line and no stack trace, and returns the line. */
    public String expectError(int expected) {
        assertEquals(expected, status(), this::toString);
        List<String> lines = err().lines()
                .filter(line -> !line.startsWith("waiting for a client") && !line.startsWith("warning:"))
                .toList();
        assertEquals(1, lines.size(), this::toString);
        assertFalse(lines.get(0).contains("Exception"), this::toString);
        return lines.get(0);
    }

    /** Returns the standard output so far. A guest's errors are in it too. */
    public String out() {
        return out.toString();
    }

    /** Returns the standard error so far. */
    public String err() {
        return err.toString();
    }

    /** Asserts that a text has every one of the parts. */
    public static void assertContains(String text, String... parts) {
        for (String part : parts) {
            assertTrue(text.contains(part), () -> "no '" + part + "' in:\n" + text);
        }
    }

    /** Kills the command if it still runs, and waits for it to go. */
    @Override
    public void close() {
        if (!status.isDone()) {
            stop.run();
            status();
        }
    }

    @Override
    public String toString() {
        return title + "\n--- out\n" + out + "--- err\n" + err;
    }
}
