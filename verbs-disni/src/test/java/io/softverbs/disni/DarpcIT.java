package io.softverbs.disni;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * DaRPC's own example server and client, from their jars. They insist on port 1919, so only {@code -Pinterop} runs
 * this. It uses the build's JDK, and those that {@code -Ddarpc.jdks=HOME,HOME} names.
 */
class DarpcIT {
    private static final String CLASS_PATH = Path.of("target", "darpc").toAbsolutePath() + File.separator + "*";
    private static final String SERVER = "com.ibm.darpc.examples.server.DaRPCServer";
    private static final String CLIENT = "com.ibm.darpc.examples.client.DaRPCClient";

    static Stream<Arguments> aHundredThousandCallsComplete() {
        Stream<Path> others = Stream.of(System.getProperty("darpc.jdks", "").split(",", -1))
                .filter(home -> !home.isBlank())
                .map(Path::of);
        return Stream.concat(Stream.of(Jvm.ownHome()), others)
                .flatMap(home ->
                        Stream.of(Arguments.of(home, "iwarp:127.0.0.1"), Arguments.of(home, "roce:127.0.0.1:0")));
    }

    @ParameterizedTest
    @MethodSource
    @Timeout(600)
    void aHundredThousandCallsComplete(Path javaHome, String spec, @TempDir Path folder) throws Exception {
        String device = "-Dsoftverbs.device=" + spec;
        try (Jvm server = new Jvm(javaHome, folder, CLASS_PATH, List.of(device, SERVER, "-a", "127.0.0.1"))) {
            String udpPort = server.awaitOutput("listening on port 1919 of \\w+:127.0.0.1(?::(\\d+))?\\R")
                    .group(1);
            String peer = "-Dsoftverbs.disni.peerUdpPort=" + Objects.requireNonNullElse(udpPort, "0");
            try (Jvm client = new Jvm(
                    javaHome, folder, CLASS_PATH, List.of(device, peer, CLIENT, "-a", "127.0.0.1", "-k", "100000"))) {
                String output = client.finish(Duration.ofMinutes(9));
                assertTrue(output.contains("ops 100000.0"), output);
                server.awaitOutput("disconnecting");
                // The client prints its count even after an exception has ended the calls.
                String both = output + server.output();
                assertFalse(both.contains("Exception") || both.contains("WARNING"), both);
                System.out.println(javaHome + " " + spec + " "
                        + client.awaitOutput("executionTime .*").group());
            }
        }
    }
}
