package io.softverbs.api.spi;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Errno;
import io.softverbs.api.Subscription;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Carries the events of an {@link EventSource} to a handler by the rules of {@link Subscription}, for any provider. */
public final class EventDispatcher implements Subscription {
    private static final int STEPS_PER_TASK = 128;

    private enum State {
        /** No task is queued or running; the source will call {@link #wakeUp}. */
        IDLE,
        /** A task is running, and nothing has called {@link #wakeUp} since it began. */
        RUNNING,
        /** A task is queued, or the running one must queue another. */
        DUE
    }

    private final EventSource<?> source;
    private final Executor executor;
    // Handles at most one event, and returns false if the source had none.
    private final BooleanSupplier step;
    private final Runnable task = this::run;
    private final AtomicReference<State> state = new AtomicReference<>(State.IDLE);
    private final AtomicBoolean closed = new AtomicBoolean();
    private final CompletableFuture<Void> whenClosed = new CompletableFuture<>();
    // An executor may run a task inside execute. The lock shows that, so that a loop can stand in for the recursion.
    private final ReentrantLock running = new ReentrantLock();
    private boolean runAgain;

    private EventDispatcher(EventSource<?> source, Executor executor, BooleanSupplier step) {
        this.source = source;
        this.executor = Objects.requireNonNull(executor, "executor");
        this.step = step;
    }

    /** Gives each event of a device or an event channel to the handler. */
    public static <T> Subscription events(EventSource<T> source, Executor executor, Consumer<? super T> handler) {
        Objects.requireNonNull(handler, "handler");
        return new EventDispatcher(source, executor, () -> handleNext(source, handler)).start();
    }

    /** Gives each completion of a channel's queues to the handler. */
    public static Subscription completions(
            EventSource<CompletionQueue> channel,
            Executor executor,
            BiConsumer<? super CompletionQueue, ? super WorkCompletion> handler) {
        Objects.requireNonNull(handler, "handler");
        return new EventDispatcher(channel, executor, new CompletionDrainer(channel, handler)).start();
    }

    private static <T> boolean handleNext(EventSource<T> source, Consumer<? super T> handler) {
        T event = source.take();
        if (event == null) {
            return false;
        }
        try {
            handler.accept(event);
        } catch (Throwable thrown) {
            report(thrown);
        }
        return true;
    }

    private Subscription start() {
        source.attach(this::wakeUp);
        wakeUp();
        return this;
    }

    private void wakeUp() {
        if (state.getAndSet(State.DUE) == State.IDLE) {
            submit();
        }
    }

    private void submit() {
        try {
            executor.execute(task);
        } catch (RuntimeException | Error rejection) {
            // A pool that cannot start a thread throws an OutOfMemoryError.
            // The caller may be the device's thread, or a verb that has nothing to do with this handler.
            if (!closed.get() && !(executor instanceof ExecutorService service && service.isShutdown())) {
                report(rejection);
            }
            fail(rejection);
        }
    }

    private void run() {
        if (running.isHeldByCurrentThread()) {
            runAgain = true;
            return;
        }
        running.lock();
        try {
            do {
                runAgain = false;
                state.set(State.RUNNING);
                boolean more = handleSome();
                if (!closed.get() && (more || !state.compareAndSet(State.RUNNING, State.IDLE))) {
                    submit();
                }
            } while (runAgain);
        } finally {
            running.unlock();
        }
    }

    /** Returns whether the source may have more. */
    private boolean handleSome() {
        try {
            for (int i = 0; i < STEPS_PER_TASK && !closed.get(); i++) {
                if (!step.getAsBoolean()) {
                    return false;
                }
            }
        } catch (RuntimeException | Error failure) {
            if (saysClosed(failure)) {
                close();
            } else {
                report(failure);
                fail(failure);
            }
        }
        return true;
    }

    static boolean saysClosed(Throwable thrown) {
        return thrown instanceof VerbsException refusal && refusal.errno() == Errno.ENOENT;
    }

    /** Reports what has no caller to go to. Throwing it at the executor would not do: a scheduled one hides it. */
    static void report(Throwable thrown) {
        Thread thread = Thread.currentThread();
        thread.getUncaughtExceptionHandler().uncaughtException(thread, thrown);
    }

    @Override
    public CompletableFuture<Void> whenClosed() {
        return whenClosed.copy();
    }

    private void fail(Throwable cause) {
        if (closed.compareAndSet(false, true)) {
            source.detach();
            whenClosed.completeExceptionally(cause);
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            source.detach();
            whenClosed.complete(null);
        }
    }
}
