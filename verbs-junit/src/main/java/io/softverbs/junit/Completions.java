package io.softverbs.junit;

import static org.junit.jupiter.api.Assertions.fail;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.WorkCompletion;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Waits for completions and asserts what they say. In a simulation the waits are in virtual time. */
public final class Completions {
    /** Longer than a request takes to use up its retries at the default timeout. */
    static final Duration PATIENCE = Duration.ofSeconds(10);

    private Completions() {}

    /** Returns the next completion, whatever its status; fails if none comes in 10 seconds. */
    public static WorkCompletion await(CompletionQueue cq) {
        return await(cq, PATIENCE);
    }

    /** Returns the next completion, whatever its status; fails if none comes in that time. */
    public static WorkCompletion await(CompletionQueue cq, Duration timeout) {
        WorkCompletion completion = poll(cq, timeout);
        if (completion == null) {
            throw new AssertionError("no completion reached " + cq + " in " + timeout.toMillis() + " ms");
        }
        return completion;
    }

    /** Asserts that the next completion is the success of this request, and returns it. */
    public static WorkCompletion assertSuccess(CompletionQueue cq, long id) {
        return assertStatus(cq, id, CompletionStatus.SUCCESS);
    }

    /** Asserts that the next completion is of this request and has this status, and returns it. */
    public static WorkCompletion assertStatus(CompletionQueue cq, long id, CompletionStatus status) {
        WorkCompletion completion = await(cq);
        if (completion.id() != id || completion.status() != status) {
            fail("expected request " + id + " to complete with " + status + ", but got " + completion);
        }
        return completion;
    }

    /** Asserts that no completion comes for that long. */
    public static void assertNone(CompletionQueue cq, Duration time) {
        WorkCompletion completion = poll(cq, time);
        if (completion != null) {
            fail("expected no completion, but got " + completion);
        }
    }

    private static @Nullable WorkCompletion poll(CompletionQueue cq, Duration timeout) {
        try {
            return cq.awaitCompletion(timeout);
        } catch (InterruptedException e) {
            throw interrupted("a completion on " + cq, e);
        }
    }

    static AssertionError interrupted(String awaited, InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new AssertionError("interrupted while waiting for " + awaited, cause);
    }
}
