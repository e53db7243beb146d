package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.CqAttachment;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.StallTimer;
import io.softverbs.provider.hca.UnsignaledWaitCheck;
import io.softverbs.provider.ring.CqeReader;
import io.softverbs.provider.ring.CqeRing;
import io.softverbs.provider.ring.WorkRing;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A completion queue. */
final class CqHandle extends Resource implements CompletionQueue {
    final Cq cq;
    final CqeReader reader;

    private final BooleanSupplier waitIsOver = new BooleanSupplier() {
        @Override
        public boolean getAsBoolean() {
            return reader.hasEntry() || closed || cq.overrun() != null;
        }

        @Override
        public String toString() {
            return "a completion on " + cq;
        }
    };

    private CqHandle(DeviceHandle device, CompletionQueueConfig config, CqeRing ring, @Nullable ChannelHandle channel) {
        super(device);
        setContext(config.context());
        reader = new CqeReader(ring, config.ignoresOverrun(), observer);
        cq = new Cq(device.hca(), this, config, ring, reader, channel == null ? null : channel.channel);
        cq.waiters.describedBy(waitIsOver);
        if (channel != null && channel.channel.waiters.hasHandler()) {
            reader.arm(false);
        }
    }

    static CqHandle create(DeviceHandle device, CompletionQueueConfig config) {
        device.requireOpen();
        ConfigChecks.check(device, config);
        ChannelHandle channel = config.channel() == null
                ? null
                : device.own(config.channel(), ChannelHandle.class, "completion channel");
        CqeRing ring = new CqeRing(config.capacity());
        device.lock();
        try {
            device.requireOpen();
            device.inventory.requireRoom(Limit.MAX_CQ, channel);
            return device.inventory.add(new CqHandle(device, config, ring, channel), channel);
        } catch (VerbsException e) {
            ring.free();
            throw e;
        } finally {
            device.hca().engine().unlock();
        }
    }

    @Override
    public int capacity() {
        return reader.capacity();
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
        beginPoll();
        if (!reader.hasEntry()) {
            requireOpen();
            if (cq.expectsWait()) {
                engine.progressAndRest();
            } else {
                engine.progress();
            }
            // The overrun is read first, so that the CQEs from before it are never missed.
            String overrun = cq.overrun();
            if (!reader.hasEntry()) {
                requireNoOverrun(overrun);
                return 0;
            }
        }
        return take(batch, max);
    }

    private void beginPoll() {
        observer.onPoll();
        if (cq.lostWakeUps != null) {
            cq.lostWakeUps.onPoll();
        }
    }

    private int take(WorkCompletion[] batch, int max) {
        int count = cq.ignoresOverrun() ? takeUnderEngineLock(batch, max) : reader.poll(batch, max);
        if (count == 0) {
            requireOpen();
        }
        return count;
    }

    /** The device drops the oldest CQE of a queue that ignores overruns, so a poll has to keep it out. */
    private int takeUnderEngineLock(WorkCompletion[] batch, int max) {
        engine.lock();
        try {
            return reader.poll(batch, max);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public int poll(WorkCompletion[] batch, Duration timeout) throws InterruptedException {
        Checks.checkWaitingPoll(batch);
        beginPoll();
        int count = reader.hasEntry() ? take(batch, batch.length) : 0;
        if (count == 0) {
            long start = engine.clock();
            long nanos = Engine.nanos(timeout);
            count = await(batch, start, Math.min(nanos, StallTimer.PATIENCE_NANOS));
            if (count == 0 && nanos >= StallTimer.PATIENCE_NANOS) {
                judgeLongWait();
                count = nanos == StallTimer.PATIENCE_NANOS
                        ? 0
                        : await(batch, engine.clock(), engine.remaining(nanos, start));
            }
        }
        return count;
    }

    private int await(WorkCompletion[] batch, long start, long nanos) throws InterruptedException {
        int count = 0;
        for (long left = nanos;
                count == 0 && engine.await(cq.waiters, waitIsOver, left);
                left = engine.remaining(nanos, start)) {
            count = poll(batch, batch.length);
        }
        return count;
    }

    private void judgeLongWait() {
        engine.lock();
        try {
            if (!closed) {
                UnsignaledWaitCheck.judge(device.hca(), List.of(cq));
            }
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void requestNotification() {
        arm(false);
    }

    @Override
    public void requestSolicitedNotification() {
        arm(true);
    }

    private void arm(boolean solicitedOnly) {
        observer.onVerb();
        requireOpen();
        reader.arm(solicitedOnly);
        if (reader.hasEntry()) {
            cq.onArmedOverEntries();
        }
    }

    @Override
    public void resize(int capacity) {
        requireOpen();
        device.require(Capability.CQ_RESIZE, "resizing a completion queue");
        ConfigChecks.checkCqCapacity(device, capacity);
        CqeRing resized = new CqeRing(capacity);
        try {
            runLocked(() -> {
                requireNoOverrun(cq.overrun());
                reader.moveTo(resized);
                cq.setRing(resized);
            });
        } catch (VerbsException e) {
            resized.free();
            throw e;
        }
    }

    private static void requireNoOverrun(@Nullable String overrun) {
        if (overrun != null) {
            throw new VerbsException(Errno.EOVERFLOW, overrun);
        }
    }

    @Override
    public String dump() {
        return getLocked(() -> this + ": " + reader.dump());
    }

    /** Lets a work queue complete here; the caller holds the engine's lock. */
    CqAttachment attach(WorkRing queue) {
        return new CqAttachment(cq, reader.attach(queue));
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
        reader.close();
    }

    @Override
    public String toString() {
        return cq.toString();
    }
}
