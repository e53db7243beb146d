package io.softverbs.examples;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The script {@code softverbs}, in a project of its own whose Maven and Java only say that they ran. */
@DisabledOnOs(OS.WINDOWS)
class LauncherTest {
    @TempDir
    Path root;

    private Path lock;

    @BeforeEach
    void makeProject() throws IOException {
        Files.copy(Path.of("../softverbs"), root.resolve("softverbs"));
        lock = Files.createDirectories(root.resolve("verbs-examples/target")).resolve("launcher.lock");
        tool("mvn", "echo built >> builds");
        tool("java", "echo ran");
    }

    private void tool(String name, String script) throws IOException {
        Path file = Files.createDirectories(root.resolve("bin")).resolve(name);
        assertTrue(Files.writeString(file, "#!/bin/sh\n" + script).toFile().setExecutable(true));
    }

    private Process launch() throws IOException {
        ProcessBuilder builder = new ProcessBuilder("bash", "softverbs").directory(root.toFile());
        builder.environment().put("JAVA_HOME", root.toString());
        builder.environment().put("PATH", root.resolve("bin") + ":" + System.getenv("PATH"));
        return builder.redirectErrorStream(true).start();
    }

    private static String finish(Process launcher, int status) throws IOException, InterruptedException {
        try {
            assertTrue(launcher.waitFor(30, TimeUnit.SECONDS), "the launcher does not end");
            String output = new String(launcher.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            assertEquals(status, launcher.exitValue(), output);
            return output;
        } finally {
            launcher.destroy();
        }
    }

    @Test
    void twoAtOnceBuildOnceEvenWhereLinksCannotBeMade() throws Exception {
        tool("ln", "exit 1");
        for (Process launcher : List.of(launch(), launch())) {
            assertContains(finish(launcher, 0), "ran");
        }
        assertEquals(List.of("built"), Files.readAllLines(root.resolve("builds")));
    }

    @Test
    void theLockOfADeadProcessIsTakenOver() throws Exception {
        Files.writeString(lock, String.valueOf(Integer.MAX_VALUE));
        assertContains(finish(launch(), 0), "ran");
    }

    @Test
    void aLockThatCannotBeMadeEndsItWithTheReason() throws Exception {
        Files.createDirectory(lock);
        assertContains(finish(launch(), 1), "launcher.lock can be neither made nor removed");
    }
}
