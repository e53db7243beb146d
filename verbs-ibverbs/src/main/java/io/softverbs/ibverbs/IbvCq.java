package io.softverbs.ibverbs;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.Cq;
import io.softverbs.ibverbs.abi.VerbsHeader.Wc;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A completion queue. Its monitor serialises polls, and keeps it from being freed during one. */
final class IbvCq extends LabeledObject implements CompletionQueue {
    private static final int BATCH = 128;
    private static final int SPINS = 64;
    private static final long FIRST_PAUSE_NANOS = 20_000;
    private static final long LONGEST_PAUSE_NANOS = 1_000_000;

    private final int number;
    private final IbvChannel channel;
    private final MemorySegment pollCq;
    private final MemorySegment requestNotify;
    private final long entries;

    /** Entries that {@link #dropCompletionsOf} took from the adapter and that are still to be polled, oldest first. */
    private final Deque<byte[]> held = new ArrayDeque<>();

    private final ReentrantLock sleepLock = new ReentrantLock();
    private final Condition woken = sleepLock.newCondition();
    private final AtomicInteger wakeUps = new AtomicInteger();
    private volatile int capacity;
    private volatile @Nullable String failure;

    private IbvCq(IbvDevice device, long pointer, IbvChannel channel) {
        super(device, pointer);
        this.channel = channel;
        number = device.nextNumber();
        pollCq = device.context.operation(Context.POLL_CQ);
        requestNotify = device.context.operation(Context.REQ_NOTIFY_CQ);
        entries = NativeMemory.allocate((long) BATCH * Wc.STRUCT.size());
        capacity = Cq.CQE.getInt(pointer);
    }

    static IbvCq create(IbvDevice device, CompletionQueueConfig config) {
        ConfigChecks.check(device, config);
        IbvChannel channel = config.channel() == null
                ? device.waitChannel()
                : device.own(config.channel(), IbvChannel.class, "completion channel");
        long pointer = SystemErrors.created(
                CFunction.IBV_CREATE_CQ.call(
                        device.context.pointer, config.capacity(), 0, channel.pointer, config.vector()),
                device + " cannot create a completion queue of " + config.capacity() + " entries");
        IbvCq cq = device.objects.add(new IbvCq(device, pointer, channel), channel);
        cq.setContext(config.context());
        device.events.expectFrom(cq);
        channel.add(cq);
        return cq;
    }

    @Override
    public int capacity() {
        return capacity;
    }

    @Override
    public synchronized int poll(WorkCompletion[] batch, int max) {
        requireOpen();
        int wanted = Checks.pollable(batch, max);
        int filled = 0;
        while (filled < wanted && !held.isEmpty()) {
            NativeMemory.putBytes(entries, held.remove(), Wc.STRUCT.size());
            filled += device.workQueues.complete(entries, batch[filled]) ? 1 : 0;
        }
        // One round, unless the batch is longer than the array or an entry belongs to a queue that has gone.
        for (boolean more = true; more && filled < wanted; ) {
            int asked = Math.min(BATCH, wanted - filled);
            int count = Downcalls.callDataPath(pollCq, pointer, asked, entries);
            if (count < 0 && filled == 0) {
                throw new VerbsException(Errno.EIO, this + " cannot be polled: the adapter's library gave " + count);
            }
            for (int i = 0; i < count; i++) {
                filled += device.workQueues.complete(entry(i), batch[filled]) ? 1 : 0;
            }
            more = count == asked;
        }
        String overrun = failure;
        if (filled == 0 && wanted > 0 && overrun != null) {
            throw new VerbsException(Errno.EOVERFLOW, overrun);
        }
        return filled;
    }

    private long entry(int index) {
        return entries + (long) index * Wc.STRUCT.size();
    }

    /**
     * Takes out the completions of a queue pair that is closed or reset. Some adapters leave them in, and others remove
     * them unseen, which would lose the slots of a shared receive queue.
     */
    synchronized void dropCompletionsOf(int queuePairNumber) {
        int size = Wc.STRUCT.size();
        for (int count = BATCH; count == BATCH && !closed; ) {
            count = Downcalls.callDataPath(pollCq, pointer, BATCH, entries);
            for (int i = 0; i < count; i++) {
                held.add(NativeMemory.getBytes(entry(i), size));
            }
        }
        WorkCompletion dropped = new WorkCompletion();
        for (int left = held.size(); left > 0; left--) {
            byte[] bytes = held.remove();
            NativeMemory.putBytes(entries, bytes, size);
            if (Wc.QP_NUM.get(entries) == queuePairNumber) {
                device.workQueues.complete(entries, dropped);
            } else {
                held.add(bytes);
            }
        }
    }

    @Override
    public int poll(WorkCompletion[] batch, Duration timeout) throws InterruptedException {
        Checks.checkWaitingPoll(batch);
        long start = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(timeout);
        long pause = FIRST_PAUSE_NANOS;
        for (int round = 0; ; round++) {
            int seen = wakeUps.get();
            // Arming the application's channel would raise events that it did not ask for, so there the poll dozes.
            boolean armed = round >= SPINS && !channel.isApplications;
            if (armed) {
                arm(false);
            }
            int count = poll(batch, batch.length);
            if (count > 0) {
                return count;
            }
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            long waited = System.nanoTime() - start;
            if (waited >= nanos) {
                return 0;
            }
            if (round >= SPINS) {
                sleep(seen, armed ? nanos - waited : Math.min(nanos - waited, pause));
                pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS);
            }
        }
    }

    private void sleep(int seenWakeUps, long nanos) throws InterruptedException {
        sleepLock.lock();
        try {
            for (long left = nanos; wakeUps.get() == seenWakeUps && left > 0; ) {
                left = woken.awaitNanos(left);
            }
        } finally {
            sleepLock.unlock();
        }
    }

    void wakePollers() {
        sleepLock.lock();
        try {
            wakeUps.incrementAndGet();
            woken.signalAll();
        } finally {
            sleepLock.unlock();
        }
    }

    @Override
    public void requestNotification() {
        arm(false);
    }

    @Override
    public void requestSolicitedNotification() {
        // Without a channel it has no effect that the application sees, and must not narrow a timed poll's arming.
        arm(channel.isApplications);
    }

    private synchronized void arm(boolean solicitedOnly) {
        requireOpen();
        int errno = Downcalls.callDataPath(requestNotify, pointer, solicitedOnly ? 1 : 0, 0);
        if (errno != 0) {
            throw SystemErrors.refusal(Math.abs(errno), this + " cannot be armed");
        }
    }

    @Override
    public void resize(int newCapacity) {
        run(() -> {
            device.require(Capability.CQ_RESIZE, "resizing a completion queue");
            ConfigChecks.checkCqCapacity(device, newCapacity);
            synchronized (this) {
                int errno = CFunction.IBV_RESIZE_CQ.status(pointer, newCapacity);
                if (errno != 0) {
                    throw SystemErrors.refusal(
                            errno,
                            this + " cannot be resized to " + newCapacity + " entries",
                            errno == Errno.EINVAL.value() ? "it must keep room for its unpolled completions" : "");
                }
                capacity = Cq.CQE.getInt(pointer);
            }
        });
    }

    @Override
    public String dump() {
        requireOpen();
        return this + ": " + capacity + " entries, which the adapter shows only to a poll";
    }

    @Override
    void onEvent(AsyncEvent event) {
        failure = event.explanation();
        wakePollers();
    }

    @Override
    synchronized int destroy() {
        return CFunction.IBV_DESTROY_CQ.status(pointer);
    }

    @Override
    void release() {
        channel.remove(this);
        NativeMemory.free(entries);
        wakePollers();
    }

    @Override
    String describe() {
        return "CQ " + number;
    }
}
