package io.softverbs.provider.testing;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import java.time.Duration;
import java.util.SplittableRandom;
import org.junit.jupiter.api.function.Executable;

/** Assertions on refusals, explanations and events, and the data that tests send. */
public final class Expect {
    /** How long a test waits for what must come. It is a bound for a loaded machine, not a measure of speed. */
    public static final Duration PATIENCE = Duration.ofSeconds(Adapter.isInUse() ? 5 : 20);

    private Expect() {}

    /** Asserts that a call is refused with this errno and an explanation that has all the phrases. */
    public static VerbsException assertRefused(Errno errno, Executable call, Object... phrases) {
        VerbsException refusal = assertThrows(VerbsException.class, call);
        assertEquals(errno, refusal.errno(), refusal.getMessage());
        assertSays(refusal.explanation(), phrases);
        return refusal;
    }

    /** Asserts that there is an explanation, and that it has all the phrases. */
    public static void assertSays(String explanation, Object... phrases) {
        assertFalse(explanation.isBlank(), "there is no explanation");
        for (Object phrase : phrases) {
            assertTrue(explanation.contains(phrase.toString()), () -> "'" + phrase + "' is not in: " + explanation);
        }
    }

    /**
     * As {@link #assertSays}, for a completion or an event. An adapter tells only what happened and not why, so there the
     * phrases are not looked for.
     */
    public static void assertReports(String explanation, Object... phrases) {
        assertSays(explanation, Adapter.isInUse() ? new Object[0] : phrases);
    }

    /** Waits for a device's next event and asserts what it is, what it names and what it says. */
    public static AsyncEvent assertEvent(Device device, AsyncEvent.Type type, Object source, Object... phrases) {
        AsyncEvent event = uninterrupted(() -> device.awaitEvent(PATIENCE));
        assertNotNull(event, () -> "no " + type + " event came");
        assertEquals(type, event.type(), event.explanation());
        assertSame(source, event.source());
        assertReports(event.explanation(), phrases);
        return event;
    }

    /** Asserts that no event is queued now; call {@link Rig#settle} first. */
    public static void assertNoEvent(Device device) {
        assertNull(uninterrupted(() -> device.awaitEvent(Duration.ZERO)));
    }

    /** Waits for a queue's next completion. */
    public static WorkCompletion nextCompletion(CompletionQueue cq) {
        WorkCompletion[] batch = WorkCompletion.array(1);
        int count = uninterrupted(() -> cq.poll(batch, PATIENCE));
        assertEquals(1, count, "no completion came");
        return batch[0];
    }

    /** Waits for a queue's next completion and asserts that this request succeeded. */
    public static WorkCompletion assertSuccess(CompletionQueue cq, long id) {
        WorkCompletion completion = nextCompletion(cq);
        assertTrue(completion.isSuccess(), completion::toString);
        assertEquals(id, completion.id());
        return completion;
    }

    /** Waits for a queue's next completion and asserts how this request failed and what it says. */
    public static WorkCompletion assertFailure(
            CompletionQueue cq, long id, CompletionStatus status, Object... phrases) {
        WorkCompletion completion = nextCompletion(cq);
        assertEquals(status, completion.status(), completion::toString);
        assertEquals(id, completion.id(), completion::toString);
        assertReports(completion.explanation(), phrases);
        return completion;
    }

    /** Asserts that a queue is empty now; call {@link Rig#settle} first. */
    public static void assertEmpty(CompletionQueue cq) {
        WorkCompletion[] batch = WorkCompletion.array(1);
        assertEquals(0, cq.poll(batch), batch[0]::toString);
    }

    /** Asserts that a region has these bytes at an offset. */
    public static void assertHolds(MemoryRegion region, long offset, byte[] expected) {
        assertArrayEquals(expected, bytesOf(region, offset, expected.length));
    }

    /** Returns a copy of part of a region. */
    public static byte[] bytesOf(MemoryRegion region, long offset, int length) {
        byte[] bytes = new byte[length];
        region.get(offset, bytes);
        return bytes;
    }

    /** Returns bytes that depend on the seed, have no short period and are never zero. */
    public static byte[] pattern(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        for (int i = 0; i < length; i++) {
            bytes[i] |= 1;
        }
        return bytes;
    }

    /** Writes a number or key as explanations do. */
    public static String hex(int value) {
        return "0x" + Integer.toHexString(value);
    }

    /** Writes an address as explanations do. */
    public static String hex(long value) {
        return "0x" + Long.toHexString(value);
    }

    /** A call that waits. */
    public interface Wait<T> {
        T call() throws InterruptedException;
    }

    /** Makes a call that only the test's timeout would interrupt. */
    public static <T> T uninterrupted(Wait<T> wait) {
        try {
            return wait.call();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted", e);
        }
    }
}
