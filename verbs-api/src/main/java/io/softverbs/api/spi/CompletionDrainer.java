package io.softverbs.api.spi;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Empties and re-arms the queues that a completion channel reports, one completion at each call. Busy queues take
 * turns. A queue is left alone only after it was armed and then found empty, since what came before the arming raises no
 * event.
 */
final class CompletionDrainer implements BooleanSupplier {
    private static final int POLLS_PER_TURN = 32;

    private final EventSource<CompletionQueue> channel;
    private final BiConsumer<? super CompletionQueue, ? super WorkCompletion> handler;
    // Polling only one keeps the rest in the queue. So they are not lost if the handler closes the subscription, and
    // not
    // delivered if it closes their queue pair.
    private final WorkCompletion[] polled = WorkCompletion.array(1);
    private final Deque<CompletionQueue> awaitingTurn = new ArrayDeque<>();
    private @Nullable CompletionQueue current;
    private int pollsLeft;
    private boolean armed;

    CompletionDrainer(
            EventSource<CompletionQueue> channel, BiConsumer<? super CompletionQueue, ? super WorkCompletion> handler) {
        this.channel = channel;
        this.handler = handler;
    }

    /** Takes one step, and returns false if there was nothing to do. */
    @Override
    public boolean getAsBoolean() {
        CompletionQueue queue = current != null && pollsLeft > 0 ? current : beginTurn();
        if (queue == null) {
            return false;
        }
        if (!poll(queue)) {
            current = null;
            return true;
        }
        pollsLeft--;
        try {
            handler.accept(queue, polled[0]);
        } catch (Throwable thrown) {
            EventDispatcher.report(thrown);
        }
        return true;
    }

    private @Nullable CompletionQueue beginTurn() {
        enqueue(channel.take());
        enqueue(current);
        pollsLeft = POLLS_PER_TURN;
        armed = false;
        current = awaitingTurn.pollFirst();
        return current;
    }

    private void enqueue(@Nullable CompletionQueue queue) {
        if (queue != null && !awaitingTurn.contains(queue)) {
            awaitingTurn.addLast(queue);
        }
    }

    /** Takes a completion, or returns false if the queue is now armed and empty, closed or overrun. */
    private boolean poll(CompletionQueue queue) {
        try {
            int count = queue.poll(polled);
            if (count == 0 && !armed) {
                queue.requestNotification();
                armed = true;
                count = queue.poll(polled);
            }
            return count > 0;
        } catch (VerbsException refusal) {
            if (!EventDispatcher.saysClosed(refusal)) {
                EventDispatcher.report(refusal);
            }
            return false;
        }
    }
}
