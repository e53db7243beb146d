package io.softverbs.provider.sim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A seed gives one capture in any JVM. {@code -Dsoftverbs.test.jdk=HOME} names the JDK to compare with this one. */
@EnabledOnOs(OS.LINUX)
class SameCaptureStressIT {
    private static final List<String> SPECS = List.of("roce", "iwarp", "roce?ordering=weak", "iwarp?ordering=relaxed");

    @Test
    @Timeout(300)
    void onAnotherJdkAndOnOneCpu() throws Exception {
        List<String> expected = new ArrayList<>();
        for (String spec : SPECS) {
            for (int seed = 1; seed <= 20; seed++) {
                expected.add(EchoProgram.capture(spec, seed));
            }
        }
        String home = System.getProperty("softverbs.test.jdk", System.getProperty("java.home"));
        String java = Path.of(home, "bin", "java").toString();
        assertEquals(expected, capturesOf(java));
        assertEquals(expected, capturesOf("taskset", "-c", "0", java));
    }

    private static List<String> capturesOf(String... launcher) throws Exception {
        List<String> command = new ArrayList<>(List.of(launcher));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), EchoProgram.class.getName()));
        command.addAll(SPECS);
        Process process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertEquals(0, process.waitFor());
        return output.lines().toList();
    }
}
