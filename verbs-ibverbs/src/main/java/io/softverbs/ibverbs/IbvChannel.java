package io.softverbs.ibverbs;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Errno;
import io.softverbs.api.Subscription;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.spi.EventDispatcher;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader.CompChannel;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A completion channel. Its monitor keeps it, and the queues that its events name, from being freed in a fetch. */
final class IbvChannel extends IbvObject implements CompletionChannel, EventThread.Source {
    // A queue raises one event for each arming, so only a program that never takes its events comes near this.
    private static final int MAX_WAITING = 1 << 22;

    /** False for the channel that only wakes timed polls. */
    final boolean isApplications;

    private final Map<Long, IbvCq> queues = new LinkedHashMap<>();
    private final EventQueue<CompletionQueue> events;

    private IbvChannel(IbvDevice device, long pointer, boolean isApplications) {
        super(device, pointer);
        this.isApplications = isApplications;
        events = new EventQueue<>(this, device.eventThread, this) {
            @Override
            public void attach(Runnable wakeUp) {
                super.attach(wakeUp);
                announceQueues();
            }
        };
    }

    static IbvChannel create(IbvDevice device, boolean isApplications) {
        long pointer = SystemErrors.created(
                CFunction.IBV_CREATE_COMP_CHANNEL.call(device.context.pointer),
                device + " cannot create a completion channel");
        IbvChannel channel = device.objects.add(new IbvChannel(device, pointer, isApplications));
        device.eventThread.watch(CompChannel.FD.getInt(pointer), channel);
        return channel;
    }

    private synchronized void announceQueues() {
        queues.values().forEach(cq -> events.add(cq, MAX_WAITING));
    }

    void add(IbvCq cq) {
        synchronized (this) {
            queues.put(cq.pointer, cq);
        }
        if (events.hasHandler()) {
            cq.requestNotification();
        }
    }

    synchronized void remove(IbvCq cq) {
        queues.remove(cq.pointer);
        events.remove(cq::equals);
    }

    @Override
    public synchronized boolean fetch() {
        if (closed) {
            return false;
        }
        try (Scratch scratch = new Scratch()) {
            long cqSlot = scratch.allocate(Long.BYTES);
            long contextSlot = scratch.allocate(Long.BYTES);
            int status;
            while ((status = CFunction.IBV_GET_CQ_EVENT.status(pointer, cqSlot, contextSlot)) == 0) {
                IbvCq cq = queues.get(NativeMemory.getLong(cqSlot));
                CFunction.IBV_ACK_CQ_EVENTS.call(NativeMemory.getLong(cqSlot), 1);
                if (cq != null) {
                    cq.wakePollers();
                    if (isApplications) {
                        events.add(cq, MAX_WAITING);
                    }
                }
            }
            return status == Errno.EAGAIN.value();
        }
    }

    @Override
    public CompletionQueue awaitEvent() throws InterruptedException {
        return events.await();
    }

    @Override
    public @Nullable CompletionQueue awaitEvent(Duration timeout) throws InterruptedException {
        return events.await(timeout);
    }

    @Override
    public Subscription onCompletion(
            Executor executor, BiConsumer<? super CompletionQueue, ? super WorkCompletion> handler) {
        return EventDispatcher.completions(events, executor, handler);
    }

    @Override
    synchronized int destroy() {
        device.eventThread.unwatch(this);
        return CFunction.IBV_DESTROY_COMP_CHANNEL.status(pointer);
    }

    @Override
    void release() {
        events.close();
    }

    @Override
    public String toString() {
        return "the completion channel";
    }
}
