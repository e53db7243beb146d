package io.softverbs.provider.handlers;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Subscription;
import io.softverbs.api.spi.EventDispatcher;
import io.softverbs.api.spi.EventSource;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The two moments at which a wake-up could be lost. A scripted provider hits them every time, and a real one seldom. */
class EventDispatcherTest {
    private final ManualLoop loop = new ManualLoop();

    private static class ScriptedSource<T> implements EventSource<T> {
        final Queue<T> events = new ArrayDeque<>();
        Runnable wakeUp;

        @Override
        public void attach(Runnable newWakeUp) {
            wakeUp = newWakeUp;
        }

        @Override
        public T take() {
            return events.poll();
        }

        @Override
        public void detach() {}
    }

    @Test
    void aCompletionThatArrivesJustBeforeTheArmingIsDelivered() {
        AtomicInteger queued = new AtomicInteger();
        ScriptedSource<CompletionQueue> channel = new ScriptedSource<>();
        channel.events.add((CompletionQueue) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {CompletionQueue.class},
                (proxy, method, arguments) -> queued.getAndSet(method.getName().equals("poll") ? 0 : 1)));
        AtomicInteger handled = new AtomicInteger();
        EventDispatcher.completions(channel, loop, (cq, completion) -> handled.incrementAndGet());
        loop.runAll();
        assertEquals(1, handled.get());
    }

    @Test
    void aWakeUpThatComesBeforeTheTaskHasEndedStartsAnother() {
        List<String> handled = new ArrayList<>();
        ScriptedSource<String> source = new ScriptedSource<>() {
            @Override
            public String take() {
                String event = super.take();
                if (event == null && handled.isEmpty()) {
                    events.add("late");
                    wakeUp.run();
                }
                return event;
            }
        };
        EventDispatcher.events(source, loop, handled::add);
        loop.runAll();
        assertEquals(List.of("late"), handled);
    }

    @Test
    void anExecutorThatCannotStartAThreadEndsTheSubscription() throws InterruptedException {
        Error noThread = new OutOfMemoryError("unable to create native thread");
        ScriptedSource<String> source = new ScriptedSource<>();
        AtomicInteger tasks = new AtomicInteger();
        Executor pool = task -> {
            if (tasks.incrementAndGet() > 1) {
                throw noThread;
            }
            task.run();
        };
        Subscription subscription = EventDispatcher.events(source, pool, event -> {});
        List<Throwable> reported = new ArrayList<>();
        Thread device = new Thread(source.wakeUp);
        device.setUncaughtExceptionHandler((thread, thrown) -> reported.add(thrown));
        device.start();
        device.join();
        assertEquals(List.of(noThread), reported);
        assertSame(
                noThread,
                assertThrows(
                                CompletionException.class,
                                () -> subscription.whenClosed().getNow(null))
                        .getCause());
    }
}
