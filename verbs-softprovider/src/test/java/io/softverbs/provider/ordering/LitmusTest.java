package io.softverbs.provider.ordering;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the two models must show and must never show. A verdict of "relaxed" is forbidden in the weak model only. */
class LitmusTest {
    /** How many seeds must fail to show a forbidden outcome. */
    int seeds() {
        return 30;
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            a late fetch                | A: W(b1,a1); a1=1                                       | b1=1      | allowed
            a freed source              | A: W(b1,a1); poll; a1=1                                 | b1=1      | forbidden
            store buffering             | A: W(b1,1); poll; r=a1 / B: W(a1,1); poll; s=b1         | r=0 s=0   | allowed
            store buffering, flushed    | A: W(b1,1); R(a2,b2); poll; poll; r=a1 / B: W(a1,1); R(b3,a3); poll; poll; s=b1 | r=0 s=0 | forbidden
            two WRITEs                  | A: W(b1,1); W(b2,1) / B: r=b2; s=b1                     | r=1 s=0   | relaxed
            two queue pairs             | A: W(b1,1); poll; W'(b2,1) / B: r=b2; s=b1              | r=1 s=0   | allowed
            a WRITE passes a READ       | A: R(a1,b1); W(b1,1)                                    | a1=1      | allowed
            but not with a fence        | A: R(a1,b1); W!(b1,1)                                   | a1=1      | forbidden
            a READ after a WRITE        | A: W(b1,1); R(a1,b1); poll; poll; r=a1                  | r=0       | forbidden
            two READs                   | A: R(a2,b2); R(a1,b1) / B: b1=1; b2=1                   | a2=1 a1=0 | allowed
            a torn READ                 | A: R(a1+,b1+) / B: b2=1; b1=1                           | a1=1 a2=0 | allowed
            a torn WRITE                | A: W(b1+,1) / B: r=b1; s=b2                             | r=1 s=0   | allowed
            a WRITE backwards           | A: W(b1+,1) / B: r=b2; s=b1                             | r=1 s=0   | relaxed
            a SEND after a WRITE        | A: W(b1,1); S(b) / B: recv; r=b1                        | r=0       | forbidden
            an atomic and a store       | A: CAS(a1,b1,0,2) / B: b1=1                             | b1=2      | allowed
            two atomics                 | A: FA(a1,b1) / C: FA(c1,b1)                             | b1=1      | forbidden
            a source torn upwards       | A: W(b1+,a1+); a1=1; a2=1                               | b1=0 b2=1 | allowed
            a source torn downwards     | A: W(b1+,a1+); a2=1; a1=1                               | b1=1 b2=0 | allowed
            a READ torn upwards         | A: R(a1+,b1+) / B: b1=1; b2=1                           | a1=0 a2=1 | allowed
            a READ of another QP        | A: W(b1,1); poll; R'(a1,b1)                             | a1=0      | allowed
            a SEND of another QP        | A: W(b1,1); poll; S'(b) / B: recv; r=b1                 | r=0       | allowed
            an atomic passes a READ     | A: R(a1,b1); FA(a2,b1)                                  | a1=1      | allowed
            a WRITE after an atomic     | A: FA(a1,b1); W(b1,1)                                   | a1=1      | forbidden
            an atomic after a WRITE     | A: W(b1,1); FA(a1,b2) / B: r=b2; s=b1                   | r=1 s=0   | forbidden
            a READ after an atomic      | A: FA(a1,b1); R(a2,b1)                                  | a2=0      | forbidden
            an atomic answers early     | A: FA(a1,b1); poll; S'(b) / B: recv; r=b1               | r=0       | allowed
            an atomic loses a WRITE     | A: CAS(a1,b1,0,2) / C: W(b1,1)                          | b1=2      | allowed
            a failed swap stores nothing | A: CAS(a1,b1,5,2) / B: b1=1                            | b1=0      | forbidden
            a fenced source             | A: W(b1,1); R(a1,b1); W!(b2,a1)                         | b2=0      | forbidden
            a fence ignores WRITEs      | A: W(b1,1); W!(b2,1) / B: r=b2; s=b1                    | r=1 s=0   | relaxed
            """)
    void holds(String name, String program, String outcome, String verdict) throws Exception {
        for (String transport : List.of("roce", "iwarp")) {
            for (String ordering : List.of("weak", "relaxed")) {
                String spec = Node.spec(transport, ordering);
                Seeds.Trial trial = seed -> Litmus.shows(program, outcome, spec, seed);
                if (verdict.equals("allowed") || verdict.equals(ordering)) {
                    int first = Seeds.first(2_000, trial);
                    assertNotEquals(0, first, "no seed shows it on " + spec);
                } else {
                    assertEquals(0, Seeds.first(seeds(), trial), "the seed that shows it on " + spec);
                }
            }
        }
    }
}
