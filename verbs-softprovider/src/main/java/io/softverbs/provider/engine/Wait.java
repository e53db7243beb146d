package io.softverbs.provider.engine;

import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Why a simulated thread is not running: it goes on once a condition holds or a deadline has come. */
final class Wait {
    enum Kind {
        /** The program asked for it. An interrupt ends it. */
        BLOCKED,
        /** The program runs the simulation for a while, which an interrupt does not end. */
        RUNNING,
        /** The cost of a poll that found nothing. */
        POLLING,
        /** The scheduler's own delay. */
        HELD_UP
    }

    static final BooleanSupplier NEVER = () -> false;
    static final BooleanSupplier AT_ONCE = () -> true;

    final Kind kind;
    /** Its {@code toString} completes "waits for ...". */
    final Object awaited;

    final long deadline;

    // Once set, these stay: the condition may be the user's, and have side effects such as taking a completion.
    boolean satisfied;
    boolean expired;

    /** Whether the scheduler has picked the thread to go on. It can also get the turn only to do the scheduling. */
    boolean chosen;

    private final BooleanSupplier condition;
    private @Nullable Throwable thrown;

    Wait(Kind kind, Object awaited, BooleanSupplier condition, long deadline) {
        this.kind = kind;
        this.awaited = awaited;
        this.condition = condition;
        this.deadline = deadline;
    }

    /** Asks the condition, on whichever thread is scheduling. What it throws is kept for the thread that waits. */
    boolean isOver() {
        if (!satisfied && !expired) {
            try {
                satisfied = condition.getAsBoolean();
            } catch (RuntimeException | Error e) {
                thrown = e;
                satisfied = true;
            }
        }
        return satisfied || expired;
    }

    void rethrow() {
        if (thrown instanceof Error error) {
            throw error;
        }
        if (thrown instanceof RuntimeException exception) {
            throw exception;
        }
    }
}
