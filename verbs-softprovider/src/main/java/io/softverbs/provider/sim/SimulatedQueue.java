package io.softverbs.provider.sim;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.engine.Step;
import java.util.AbstractQueue;
import java.util.Collection;
import java.util.Iterator;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A queue whose waits the simulation can see, and whose timeouts are in virtual time. */
final class SimulatedQueue<E> extends AbstractQueue<E> implements BlockingQueue<E> {
    private final SimulatedRunner runner;
    private final BlockingQueue<E> items;
    private final String name;

    SimulatedQueue(SimulatedRunner runner, String name, int capacity) {
        this.runner = runner;
        this.name = "the queue \"" + name + "\"";
        items = new LinkedBlockingQueue<>(capacity);
    }

    @Override
    public boolean offer(E item) {
        step();
        boolean added = items.offer(item);
        if (added) {
            runner.scheduler().onBusy();
        } else {
            runner.onEmptyPoll();
        }
        return added;
    }

    @Override
    public void put(E item) throws InterruptedException {
        insert(item, Engine.FOREVER);
    }

    @Override
    public boolean offer(E item, long timeout, TimeUnit unit) throws InterruptedException {
        return insert(item, Engine.nanos(timeout, unit));
    }

    private boolean insert(E item, long timeoutNanos) throws InterruptedException {
        Objects.requireNonNull(item);
        return await("room in " + name, () -> items.remainingCapacity() > 0, timeoutNanos) && items.offer(item);
    }

    @Override
    public @Nullable E poll() {
        look();
        E item = items.poll();
        if (item != null) {
            runner.scheduler().onBusy();
        }
        return item;
    }

    @Override
    public @Nullable E peek() {
        look();
        return items.peek();
    }

    @Override
    public E take() throws InterruptedException {
        return Objects.requireNonNull(extract(Engine.FOREVER));
    }

    @Override
    public @Nullable E poll(long timeout, TimeUnit unit) throws InterruptedException {
        return extract(Engine.nanos(timeout, unit));
    }

    private @Nullable E extract(long timeoutNanos) throws InterruptedException {
        return await("an item in " + name, () -> !items.isEmpty(), timeoutNanos) ? items.poll() : null;
    }

    /** A thread can be held up after its wait, and another may take the item or the room meanwhile. */
    private boolean await(String awaited, BooleanSupplier ready, long timeoutNanos) throws InterruptedException {
        step();
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        long start = runner.engine().clock();
        while (!ready.getAsBoolean()) {
            if (!runner.await(awaited, ready, runner.engine().remaining(timeoutNanos, start))) {
                return false;
            }
        }
        return true;
    }

    private void step() {
        runner.scheduler().step(Step.VERB, null);
    }

    /** Begins a call that a thread may spin on. */
    private void look() {
        runner.scheduler().step(Step.POLL, null);
        if (items.isEmpty()) {
            runner.onEmptyPoll();
        }
    }

    @Override
    public int size() {
        look();
        return items.size();
    }

    @Override
    public int remainingCapacity() {
        step();
        return items.remainingCapacity();
    }

    @Override
    public int drainTo(Collection<? super E> target) {
        return drainTo(target, Integer.MAX_VALUE);
    }

    @Override
    public int drainTo(Collection<? super E> target, int max) {
        look();
        int taken = items.drainTo(target, max);
        if (taken > 0) {
            runner.scheduler().onBusy();
        }
        return taken;
    }

    @Override
    public Iterator<E> iterator() {
        return items.iterator();
    }
}
