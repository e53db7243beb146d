package io.softverbs.junit.guide;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.junit.Outcome;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RacyProgramsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    publishesTooSoon           | expected: <42> but was: <0>
                    pollsAFlagInFront          | expected: <42> but was: <0>
                    postsItsReceiveAfterAsking | had no receive posted
                    """)
    void failsWithSomeSeedsAndItsMessageSaysHowToRepeatThat(String program, String report) {
        Outcome outcome = Outcome.of(RacyPrograms.class, program);
        assertFalse(outcome.passed().isEmpty() || outcome.failures().isEmpty(), outcome::toString);
        String message = outcome.failures().get(0).getMessage();
        Matcher advice = Pattern.compile("-Dsoftverbs.seed=(\\d+) -Dtest=RacyPrograms#" + program)
                .matcher(message.lines().findFirst().orElseThrow());
        assertTrue(advice.find() && message.contains(report), message);
        Outcome again = Outcome.of(RacyPrograms.class, program, Map.of("softverbs.seed", advice.group(1)));
        assertEquals(
                List.of(message),
                again.failures().stream().map(Throwable::getMessage).toList());
    }
}
