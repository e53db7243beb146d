package io.softverbs.api;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where the device reports finished requests ({@code ibv_cq}). A request that failed is reported here too, and not by
 * an exception, so check {@link WorkCompletion#isSuccess}. A queue that overflows fails for good: make it as large as
 * all the requests that can report to it.
 */
public interface CompletionQueue extends Labeled, AutoCloseable {
    /** Returns the device. */
    default Device device() {
        throw VerbsException.notProvided(this, "device");
    }

    /** Returns how many completions it holds, which is at least what was asked ({@code cqe}). */
    int capacity();

    /** Returns the object given at creation, or set since ({@code cq_context}). */
    @Override
    @Nullable
    Object context();

    /**
     * Takes the oldest completions without waiting, and lets the device make progress ({@code ibv_poll_cq}).
     *
     * <p>On an emulated device, a thread that keeps finding the queue empty briefly gives its core to other threads.
     * Its next {@link java.util.concurrent.locks.LockSupport#park()} may then return at once.
     *
     * @param batch completions to overwrite, such as {@link WorkCompletion#array} gives
     * @return how many elements of the array were filled
     * @throws VerbsException EOVERFLOW once an overrun queue has given the completions that it held; a real adapter
     *     may instead only raise CQ_ERR
     */
    default int poll(WorkCompletion[] batch) {
        return poll(batch, batch.length);
    }

    /** As {@link #poll(WorkCompletion[])}, for at most {@code max} completions. */
    int poll(WorkCompletion[] batch, int max);

    /**
     * As {@link #poll(WorkCompletion[])}, but waits for at least one completion; returns 0 once the timeout has passed.
     * It needs no channel. libibverbs has no counterpart.
     */
    int poll(WorkCompletion[] batch, Duration timeout) throws InterruptedException;

    /**
     * Waits for the next completion, whatever its status, and returns it as a new object; returns null once the timeout
     * has passed. Polling into an array allocates nothing, and so is faster.
     */
    default @Nullable WorkCompletion awaitCompletion(Duration timeout) throws InterruptedException {
        WorkCompletion[] one = WorkCompletion.array(1);
        return poll(one, timeout) == 0 ? null : one[0];
    }

    /** Asks for one event at the next new completion; those already queued raise none ({@code ibv_req_notify_cq}). */
    void requestNotification();

    /** Asks for one event at the next solicited receive or error ({@code ibv_req_notify_cq}, solicited only). */
    void requestSolicitedNotification();

    /** Changes the capacity, keeping the queued completions ({@code ibv_resize_cq}). */
    void resize(int capacity);

    /** Returns the unpolled CQEs for a person to read. A real adapter does not show them, so there it is a summary. */
    String dump();

    /** Frees the queue, or throws EBUSY naming what uses it ({@code ibv_destroy_cq}). */
    @Override
    void close();
}
