package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.check.Checker;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.ring.CompletionRing;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A completion queue. As a supplier it says whether a waiting poll should wake. */
final class CqHandle extends Resource implements CompletionQueue, BooleanSupplier {
    final Cq cq;
    private final CompletionRing ring;

    private CqHandle(DeviceHandle device, CompletionQueueConfig config, @Nullable ChannelHandle channel) {
        super(device);
        setContext(config.context());
        cq = new Cq(device.hca(), this, config, config.capacity(), channel == null ? null : channel.channel);
        ring = cq.ring;
    }

    static CqHandle create(DeviceHandle device, CompletionQueueConfig config) {
        checkCapacity(device, config.capacity());
        Checks.range("the completion vector", config.vector(), 0, device.limit(Limit.NUM_COMP_VECTORS) - 1L);
        if (config.hasTimestamps()) {
            device.require(Capability.COMPLETION_TIMESTAMPS, "a completion queue with timestamps");
        }
        ChannelHandle channel = config.channel() == null
                ? null
                : device.own(config.channel(), ChannelHandle.class, "completion channel");
        device.inventory.requireRoom(Limit.MAX_CQ);
        return device.inventory.add(new CqHandle(device, config, channel), channel);
    }

    private static void checkCapacity(DeviceHandle device, int capacity) {
        Checks.range("the completion queue's capacity (cqe)", capacity, 1, device.limit(Limit.MAX_CQE));
    }

    @Override
    public int capacity() {
        return ring.capacity();
    }

    @Override
    void onNamed(String name) {
        cq.name = name;
    }

    @Override
    public int poll(WorkCompletion[] batch, int max) {
        if (max < 0 || max > batch.length) {
            Checks.range("the number of completions to poll", max, 0, batch.length);
        }
        notePoller();
        if (!ring.hasEntry()) {
            requireOpen();
            engine.progress();
            String overrun = cq.overrun();
            if (!ring.hasEntry()) {
                if (overrun != null) {
                    throw new VerbsException(Errno.EOVERFLOW, overrun);
                }
                return 0;
            }
        }
        return take(batch, max);
    }

    private void notePoller() {
        if (cq.lostWakeUps != null) {
            cq.lostWakeUps.onPoll();
        }
    }

    private int take(WorkCompletion[] batch, int max) {
        Checker checker = device.checker;
        if (checker == null) {
            return ring.poll(batch, max);
        }
        engine.lock();
        try {
            int count = ring.poll(batch, max);
            checker.onPoll(cq, count);
            return count;
        } finally {
            engine.unlock();
        }
    }

    @Override
    public int poll(WorkCompletion[] batch, Duration timeout) throws InterruptedException {
        if (batch.length == 0) {
            throw Checks.invalid("the array to poll into is empty, so the wait could give nothing");
        }
        notePoller();
        int count = ring.hasEntry() ? take(batch, batch.length) : 0;
        if (count == 0) {
            long start = System.nanoTime();
            long nanos = Engine.nanos(timeout);
            for (long left = nanos;
                    count == 0 && engine.await(cq.waiters, this, left);
                    left = Mailbox.remaining(nanos, start)) {
                count = poll(batch, batch.length);
            }
        }
        return count;
    }

    @Override
    public boolean getAsBoolean() {
        return ring.hasEntry() || closed || cq.overrun() != null;
    }

    @Override
    public void requestNotification() {
        requireOpen();
        cq.arm(false);
    }

    @Override
    public void requestSolicitedNotification() {
        requireOpen();
        cq.arm(true);
    }

    @Override
    public void resize(int capacity) {
        enter();
        try {
            device.require(Capability.CQ_RESIZE, "resizing a completion queue");
            checkCapacity(device, capacity);
            String overrun = cq.overrun();
            if (overrun != null) {
                throw new VerbsException(Errno.EOVERFLOW, overrun);
            }
            ring.resize(capacity);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public String dump() {
        enter();
        try {
            return this + ": " + ring.dump();
        } finally {
            engine.unlock();
        }
    }

    @Override
    Limit quota() {
        return Limit.MAX_CQ;
    }

    @Override
    @Nullable
    String obstacleToClosing() {
        Qp waiter = device.hca().findDependant(true, cq.number);
        return waiter == null ? null : "a CQE_WAIT of " + waiter + " that has not finished names it";
    }

    @Override
    void release() {
        cq.close();
    }

    @Override
    public String toString() {
        return cq.toString();
    }
}
