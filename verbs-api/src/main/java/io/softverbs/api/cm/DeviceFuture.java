package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A future whose {@code get} and {@code join} wait in a verb of the device. A simulation runs only while its program
 * waits in a verb, so there an ordinary future would never complete.
 */
final class DeviceFuture<T> extends CompletableFuture<T> {
    private final Device device;
    // One channel for each thread that waits, in order, so that a seed repeats. Null until the first does.
    private @Nullable Queue<EventChannel> waits;

    DeviceFuture(Device device) {
        this.device = device;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new DeviceFuture<>(device);
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        awaitInDevice(null);
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        boolean timedOut = !awaitInDevice(Duration.ofNanos(unit.toNanos(timeout)));
        return super.get(timedOut ? 0 : timeout, unit);
    }

    @Override
    public T join() {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    awaitInDevice(null);
                    return super.join();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /**
     * Waits on a channel that has no ids, and that this future closes when it completes. Returns false if the timeout
     * passed, and true if the future is done or the device can no longer be waited in.
     */
    boolean awaitInDevice(@Nullable Duration timeout) throws InterruptedException {
        if (isDone()) {
            return true;
        }
        try (EventChannel silent = EventChannel.create(device)) {
            Queue<EventChannel> all = waits();
            all.add(silent);
            try {
                return isDone() || (timeout == null ? silent.awaitEvent() : silent.awaitEvent(timeout)) != null;
            } finally {
                all.remove(silent);
            }
        } catch (VerbsException e) {
            if (e.errno() == Errno.EDEADLK) {
                throw e;
            }
            return true;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // closing a channel that has no ids cannot fail
    private synchronized Queue<EventChannel> waits() {
        Queue<EventChannel> all = waits;
        if (all == null) {
            Queue<EventChannel> created = new ConcurrentLinkedQueue<>();
            whenComplete((result, failure) -> created.forEach(EventChannel::close));
            waits = created;
            return created;
        }
        return all;
    }
}
