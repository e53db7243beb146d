package io.softverbs.ibverbs;

import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.SystemHeader;
import io.softverbs.ibverbs.abi.SystemHeader.PollFd;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * The one thread of a device. It sleeps on the descriptors of the kernel's events and moves those events into Java
 * queues. So no application thread ever blocks in C, where an interrupt or a close could not reach it.
 */
final class EventThread {
    /** Something that has events behind a descriptor. */
    interface Source {
        /** Takes all events without waiting, on any thread. Returns false if there will never be more. */
        boolean fetch();

        /** As {@link #fetch}, for an application's wait, which an interrupt must end. */
        default void fetchInterruptibly() throws InterruptedException {
            fetch();
        }
    }

    private final int wakeUpDescriptor;
    private final Thread thread;
    private final Map<Source, Integer> sources = new ConcurrentHashMap<>();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    // Guarded by this, since the descriptor's number may be another file's as soon as it is closed.
    private boolean stopping;

    EventThread(String deviceName) {
        wakeUpDescriptor = (int) CFunction.EVENTFD.call(0, SystemHeader.EFD_NONBLOCK | SystemHeader.EFD_CLOEXEC);
        if (wakeUpDescriptor < 0) {
            throw SystemErrors.refusal(Downcalls.errno(), deviceName + " cannot create an eventfd");
        }
        thread = new Thread(this::run, "softverbs " + deviceName);
        thread.setDaemon(true);
        thread.start();
    }

    void watch(int descriptor, Source source) {
        CFunction.FCNTL.call(descriptor, SystemHeader.F_SETFL, SystemHeader.O_NONBLOCK);
        sources.put(source, descriptor);
        wakeUp();
    }

    /** The source may still be asked once more, and must then answer false. */
    void unwatch(Source source) {
        sources.remove(source);
        wakeUp();
    }

    /** Runs a task on this thread, which then holds none of the provider's locks. */
    void execute(Runnable task) {
        tasks.add(task);
        if (!Thread.currentThread().equals(thread)) {
            wakeUp();
        }
    }

    private synchronized void wakeUp() {
        if (!stopping) {
            try (Scratch scratch = new Scratch()) {
                long one = scratch.allocate(Long.BYTES);
                NativeMemory.putLong(one, 1);
                CFunction.WRITE.call(wakeUpDescriptor, one, Long.BYTES);
            }
        }
    }

    /** Lets the thread end once it has run the tasks that it has. */
    synchronized void stop() {
        wakeUp();
        stopping = true;
    }

    private synchronized boolean isStopping() {
        return stopping;
    }

    private void run() {
        while (!isStopping()) {
            awaitAndFetch();
            runTasks();
        }
        runTasks();
        CFunction.CLOSE.call(wakeUpDescriptor);
    }

    private void awaitAndFetch() {
        List<Map.Entry<Source, Integer>> watched = List.copyOf(sources.entrySet());
        long size = PollFd.STRUCT.size();
        try (Scratch scratch = new Scratch()) {
            long entries = scratch.allocate((watched.size() + 1) * size);
            for (int i = 0; i <= watched.size(); i++) {
                PollFd.FD.set(
                        entries + i * size, i < watched.size() ? watched.get(i).getValue() : wakeUpDescriptor);
                PollFd.EVENTS.set(entries + i * size, SystemHeader.POLLIN);
            }
            CFunction.POLL.call(entries, watched.size() + 1, -1);
            if (PollFd.REVENTS.get(entries + watched.size() * size) != 0) {
                CFunction.READ.call(wakeUpDescriptor, scratch.allocate(Long.BYTES), Long.BYTES);
            }
            for (int i = 0; i < watched.size(); i++) {
                Source source = watched.get(i).getKey();
                if (PollFd.REVENTS.get(entries + i * size) != 0) {
                    guarded(() -> {
                        if (!source.fetch()) {
                            sources.remove(source);
                        }
                    });
                }
            }
        }
    }

    private void runTasks() {
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            guarded(task);
        }
    }

    /** A task may be the application's handler, whose failure must not end the events of the whole device. */
    private void guarded(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
        }
    }
}
