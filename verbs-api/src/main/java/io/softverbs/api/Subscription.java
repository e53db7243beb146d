package io.softverbs.api;

import java.util.concurrent.CompletableFuture;

/**
 * A handler that is being given events on an executor. These rules hold for every kind of event:
 *
 * <ul>
 *   <li>The handler is called for one event at a time and in order, on any executor. It may call any verb that does not
 *       wait.
 *   <li>A task handles a bounded number of events and then goes to the back of the executor's queue, so that other tasks
 *       get their turn. While there are no events, nothing runs.
 *   <li>What the handler throws goes to the thread's {@link Thread.UncaughtExceptionHandler}, and the next event follows.
 *   <li>With {@code Runnable::run} as the executor, the handler runs on whichever thread runs the device, and so holds
 *       the device up. That suits a simulation, which has only one thread.
 * </ul>
 */
public interface Subscription extends AutoCloseable {
    /**
     * Returns a future that completes when this subscription, its channel or its device has closed. It fails if the
     * executor rejects a task, which ends the subscription too.
     */
    CompletableFuture<Void> whenClosed();

    /**
     * Stops the calls. Events that the handler has not been given stay where they are, for a poll, a wait or another
     * handler. It does not wait, so on another thread than the handler's one last call may still be under way.
     */
    @Override
    void close();
}
