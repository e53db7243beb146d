package io.softverbs.examples.rping;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.examples.testing.Run;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The command with itself at the other end. */
class RpingTest {
    @ParameterizedTest
    @ValueSource(strings = {"loop", "roce:127.0.0.1:0", "iwarp:127.0.0.1"})
    void aPairVerifiesTheSmallestAndTheLargestPings(String spec) {
        assertEquals(
                List.of(
                        "ping data: rdma-ping-0: ABCDEFGHIJKL",
                        "ping data: rdma-ping-1: BCDEFGHIJKLM",
                        "2 pings of 26 bytes, all verified"),
                Run.output("rping --pair -C 2 -S 26 -vV -d " + spec).lines().toList());
        assertContains(Run.output("rping --pair -S 65535 -V -d " + spec), "10 pings of 65535 bytes, all verified");
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce:127.0.0.1:0", "iwarp:127.0.0.1"})
    void aPersistentServerOutlivesAClientThatItCannotServe(String spec) {
        try (Run server = Run.start("rping -s -P -v -p 0 -S 100 -d " + spec)) {
            String client =
                    "rping -c -V -C 3 -d " + spec + " " + server.awaitAddress().replace(" 127", " -a 127");
            assertContains(Run.error(1, client + " -S 101"), "the server closed the connection");
            server.await(Pattern.compile("ping has 101 bytes, but -S is 100"));
            assertContains(Run.output(client), "3 pings of 64 bytes, all verified");
            server.await(Pattern.compile("server ping data: rdma-ping-2: CDE.*\\R3 pings from 127.0.0.1"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce:127.0.0.1:0", "iwarp:127.0.0.1"})
    void aClientWhoseServerIsKilledFailsInBoundedTime(String spec) {
        Run client;
        try (Run server = Run.spawn("rping -s -a 127.0.0.1 -v -p 0 -d " + spec)) {
            client = Run.start("rping --timeout 2 -d " + spec + " " + server.awaitAddress());
            server.await(Pattern.compile("rdma-ping-2"));
        }
        try (client) {
            assertContains(client.expectError(1), "rping: ");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "-S 25 | from 26 to 65535",
                "-S 65536 | from 26 to 65535",
                "-C -1 | -C is -1",
                "-c | give it with -a",
                "-s -c -a 127.0.0.1 | exclude each other",
                "-a 127.0.0.1 localhost | named twice",
                "-P --pair | only for a server"
            })
    void wrongUsageIsExplained(String arguments, String phrase) {
        assertContains(Run.error(2, "rping " + arguments), phrase);
    }
}
