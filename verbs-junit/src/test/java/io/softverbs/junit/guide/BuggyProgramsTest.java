package io.softverbs.junit.guide;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.junit.Outcome;
import io.softverbs.junit.Transport;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BuggyProgramsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    reusesASendBuffer          | the buffer of SEND 2 on QP .* was changed before its completion was polled
                    clearsAPostedReceiveBuffer | the buffer of receive 1 on QP .* was written by the application while it was posted
                    deregistersUnderAReceive   | was deregistered while receive 1 on QP .* was outstanding
                    forwardsWithoutAFence      | SEND 3 on QP .* sends what the earlier RDMA_READ 2 .* has no fence
                    readsBeforeTheCompletion   | expected: <42> but was: <0>
                    """)
    void isCaughtOnEveryTransport(String program, String report) {
        List<Throwable> failures = Outcome.of(BuggyPrograms.class, program).failures();
        assertEquals(Transport.values().length, failures.size());
        for (Throwable failure : failures) {
            assertTrue(Pattern.compile(report).matcher(failure.getMessage()).find(), failure::toString);
        }
    }
}
