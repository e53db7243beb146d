package io.softverbs.disni;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvWC;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The agent jar, with a program that knows nothing of softverbs. */
class AgentIT {
    @ParameterizedTest
    @CsvSource({"'', iwarp:127.0.0.1, 0", "roce:127.0.0.1:0, roce:127.0.0.1, 1"})
    void anUnmodifiedProgramRuns(String spec, String device, int retryNotices, @TempDir Path folder) throws Exception {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> entry.matches(".*(test-classes|(disni-2|slf4j-api|junit-|opentest4j)[^/]*)"))
                .collect(Collectors.joining(File.pathSeparator));
        String program = Program.class.getName();
        List<String> arguments = spec.isEmpty() ? List.of(program) : List.of("-Dsoftverbs.device=" + spec, program);
        try (Jvm jvm = new Jvm(Jvm.ownHome(), folder, classPath, arguments)) {
            String output = jvm.finish(Duration.ofSeconds(50));
            assertTrue(output.contains("of " + device) && output.contains("read 42"), output);
            assertEquals(
                    retryNotices,
                    Pattern.compile("raised to 7").matcher(output).results().count(),
                    output);
            assertFalse(output.contains("WARN"), output);
        }
    }

    static final class Program {
        private Program() {}

        public static void main(String[] arguments) throws Exception {
            try (EndpointPair ends = new EndpointPair(true)) {
                ends.server.buffer.putInt(0, 42);
                ends.client.post(ends.server.target(
                        DisniPeer.request(1, IbvSendWR.IBV_WR_RDMA_READ, ends.client.entry(0, 4)), 0));
                ends.client.succeeded(1, IbvWC.IbvWcOpcode.IBV_WC_RDMA_READ);
                System.out.println("read " + ends.client.buffer.getInt(0));
            }
        }
    }
}
