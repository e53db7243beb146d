package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertFalse;

import java.time.Duration;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;

/** Lets virtual time pass, and notices when the devices work on and on without it. */
final class LivelockGuard {
    private static final int MAX_CYCLES = 1_000_000;

    private final BiPredicate<BooleanSupplier, Duration> runUntil;
    private int cycles;

    LivelockGuard(BiPredicate<BooleanSupplier, Duration> runUntil) {
        this.runUntil = runUntil;
    }

    void pass(long nanos) {
        assertFalse(runUntil.test(() -> ++cycles > MAX_CYCLES, Duration.ofNanos(nanos)), "the devices spin");
    }
}
