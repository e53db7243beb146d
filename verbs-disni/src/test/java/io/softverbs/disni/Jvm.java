package io.softverbs.disni;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A program in a JVM of its own, with nothing of softverbs but the agent. */
final class Jvm implements AutoCloseable {
    private static final Path AGENT =
            Path.of("target", "softverbs-disni-agent.jar").toAbsolutePath();

    private final Path output;
    private final Process process;

    /** {@code arguments} are those of {@code java} after the class path. */
    Jvm(Path javaHome, Path folder, String classPath, List<String> arguments) throws IOException {
        output = Files.createTempFile(folder, "output", ".txt");
        List<String> command = new ArrayList<>(
                List.of(javaHome.resolve("bin/java").toString(), "-javaagent:" + AGENT, "-cp", classPath));
        command.addAll(arguments);
        process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
    }

    static Path ownHome() {
        return Path.of(System.getProperty("java.home"));
    }

    String output() throws IOException {
        return Files.readString(output);
    }

    MatchResult awaitOutput(String regex) throws Exception {
        Pattern pattern = Pattern.compile(regex);
        return EndpointPair.await(() -> {
            boolean alive = process.isAlive();
            Optional<MatchResult> match = pattern.matcher(output()).results().findFirst();
            assertTrue(alive || match.isPresent(), output());
            return match.orElse(null);
        });
    }

    /** Waits for it to end well, and returns its output. */
    String finish(Duration limit) throws IOException, InterruptedException {
        assertTrue(process.waitFor(limit.toSeconds(), TimeUnit.SECONDS), output());
        assertEquals(0, process.exitValue(), output());
        return output();
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
