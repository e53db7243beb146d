package io.softverbs.provider.driver;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.CompletionEvents;
import io.softverbs.provider.hca.Cq;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A completion channel. */
final class ChannelHandle extends Resource implements CompletionChannel {
    final CompletionEvents channel = new CompletionEvents();
    private final Mailbox<CompletionQueue> events = new Events();

    ChannelHandle(DeviceHandle device) {
        super(device);
    }

    @Override
    public CompletionQueue awaitEvent() throws InterruptedException {
        warnOfMissedCompletions();
        return events.await();
    }

    @Override
    public @Nullable CompletionQueue awaitEvent(Duration timeout) throws InterruptedException {
        warnOfMissedCompletions();
        return events.await(Engine.nanos(timeout));
    }

    private void warnOfMissedCompletions() {
        enter();
        try {
            channel.warnOfMissedCompletions();
        } finally {
            engine.unlock();
        }
    }

    @Override
    void release() {
        channel.waiters.wake();
    }

    @Override
    public String toString() {
        return "the completion channel";
    }

    private final class Events extends Mailbox<CompletionQueue> {
        Events() {
            super(device.hca().engine(), channel.waiters);
        }

        @Override
        public boolean getAsBoolean() {
            return closed || channel.hasEvent();
        }

        @Override
        @Nullable
        CompletionQueue take() {
            requireOpen();
            Cq cq = channel.take();
            return cq == null ? null : (CompletionQueue) cq.handle;
        }
    }
}
