package io.softverbs.provider.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Another JVM on this one's class path, with no flag but those given, which talks in lines. */
public final class ChildJvm implements AutoCloseable {
    private final Process process;
    private final BufferedReader output;
    private final PrintStream input;

    /** Its standard error is mixed into its output. */
    public ChildJvm(Predicate<String> classPathFilter, List<String> flags, Class<?> main, String... arguments)
            throws IOException {
        this(classPathFilter, flags, main.getName(), arguments);
    }

    /** Compiles and runs a source file. */
    public ChildJvm(Path source) throws IOException {
        this(entry -> true, List.of(), source.toString());
    }

    private ChildJvm(Predicate<String> classPathFilter, List<String> flags, String main, String... arguments)
            throws IOException {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(classPathFilter)
                .collect(Collectors.joining(File.pathSeparator));
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(flags);
        command.addAll(List.of("-cp", classPath, main));
        command.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        // The JVM announces these on standard error.
        builder.environment().keySet().removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        process = builder.start();
        output = process.inputReader(StandardCharsets.UTF_8);
        input = new PrintStream(process.getOutputStream(), true, StandardCharsets.UTF_8);
    }

    public String ask(Object line) throws IOException {
        input.println(line);
        return Objects.requireNonNull(output.readLine(), "the process has ended");
    }

    /** Returns all that it prints until it ends. */
    public List<String> remainingLines() {
        return output.lines().toList();
    }

    public void signal(String name) throws IOException, InterruptedException {
        assertEquals(
                0,
                new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                        .start()
                        .waitFor());
    }

    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
    }
}
