package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** Runs each fuzz target on random inputs, with no guidance. CONTRIBUTING.md shows how Jazzer runs them. */
class SeededFuzzTest {
    private static final int RUNS = Integer.getInteger("fuzz.runs", 40);

    private static void run(int runs, int maxBytes, ThrowingConsumer<byte[]> target) {
        Random random = new Random(1);
        for (int run = 0; run < runs; run++) {
            byte[] input = new byte[random.nextInt(maxBytes)];
            random.nextBytes(input);
            assertDoesNotThrow(() -> target.accept(input), () -> HexFormat.of().formatHex(input));
        }
    }

    @Test
    void roce() {
        run(RUNS, 400, RoceFuzzer::fuzzerTestOneInput);
    }

    @Test
    void cm() {
        run(RUNS, 200, CmFuzzer::fuzzerTestOneInput);
    }

    @Test
    void iwarp() {
        run(RUNS, 120, IwarpFuzzer::fuzzerTestOneInput);
    }

    @Test
    void wqe() {
        run(RUNS, 200, WqeFuzzer::fuzzerTestOneInput);
    }

    @Test
    void spec() {
        run(20 * RUNS, 6, SpecFuzzer::fuzzerTestOneInput);
    }
}
