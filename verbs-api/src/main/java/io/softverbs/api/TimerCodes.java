package io.softverbs.api;

import java.time.Duration;
import java.util.function.IntToLongFunction;

/** Turns times into the 5-bit codes that InfiniBand has for them. */
final class TimerCodes {
    private static final int CODES = 32;

    private TimerCodes() {}

    static int ofAckTimeout(Duration wait) {
        return roundUp("the wait for an acknowledgement", wait, CODES - 1, code -> 4096L << code);
    }

    /** The longest wait would have code 32, and is written as 0. */
    static int ofRnrWait(Duration wait) {
        return roundUp("the wait for a receive", wait, CODES, TimerCodes::rnrNanos) % CODES;
    }

    /** In units of 10 microseconds the waits are 1, 2, 3, 4, 6, 8, 12 and so on. */
    private static long rnrNanos(int code) {
        long units = code == 1 ? 1 : (2L + code % 2) << (code / 2 - 1);
        return 10_000 * units;
    }

    private static int roundUp(String what, Duration wait, int lastCode, IntToLongFunction nanosOf) {
        Duration longest = Duration.ofNanos(nanosOf.applyAsLong(lastCode));
        if (wait.isNegative() || wait.isZero() || wait.compareTo(longest) > 0) {
            throw new VerbsException(
                    Errno.EINVAL, what + " is " + wait + "; it must be positive and at most " + longest);
        }
        int code = 1;
        while (nanosOf.applyAsLong(code) < wait.toNanos()) {
            code++;
        }
        return code;
    }
}
