package io.softverbs.provider.driver;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Subscription;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.spi.EventDispatcher;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.HandlerSource;
import io.softverbs.provider.hca.CompletionEvents;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.StallTimer;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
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
        return Objects.requireNonNull(await(Engine.FOREVER));
    }

    @Override
    public @Nullable CompletionQueue awaitEvent(Duration timeout) throws InterruptedException {
        return await(Engine.nanos(timeout));
    }

    private @Nullable CompletionQueue await(long timeoutNanos) throws InterruptedException {
        long first = Math.min(timeoutNanos, StallTimer.PATIENCE_NANOS);
        CompletionQueue cq = events.await(first);
        if (cq != null || (first == 0 && !channel.mayLoseWakeUp())) {
            return cq;
        }
        boolean goesOn = first != timeoutNanos;
        judgeWait(goesOn ? 1 : 0, first);
        if (goesOn) {
            long fruitless = 0;
            try {
                cq = events.await(timeoutNanos == Engine.FOREVER ? Engine.FOREVER : timeoutNanos - first);
                fruitless = cq == null ? timeoutNanos : 0;
            } finally {
                judgeWait(-1, fruitless);
            }
        }
        return cq;
    }

    /** Counts a long wait in or out, and looks for the cause of one that has brought nothing in that time. */
    private void judgeWait(int longWaits, long fruitlessNanos) {
        engine.lock();
        try {
            channel.countLongWait(longWaits);
            if (longWaits >= 0 || fruitlessNanos > 0) {
                channel.checkForLostWakeUp(fruitlessNanos, engine.now());
            }
            if (longWaits >= 0 && fruitlessNanos >= StallTimer.PATIENCE_NANOS) {
                channel.checkForUnsignaledWait(device.hca());
            }
        } finally {
            engine.unlock();
        }
    }

    @Override
    public Subscription onCompletion(
            Executor executor, BiConsumer<? super CompletionQueue, ? super WorkCompletion> handler) {
        Runnable onAttach = () -> {
            requireOpen();
            channel.fireAll();
        };
        return EventDispatcher.completions(
                new HandlerSource<>(engine, channel.waiters, this, onAttach, events::take), executor, handler);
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
            super(device.hca().engine(), channel.waiters.describedBy("an event of a completion channel"));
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
