package io.softverbs.provider.engine;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * The calls into the application that one thread has to make, now that it has released an engine's lock. They use verbs,
 * which can make more of them due, so they are queued and never nest.
 */
final class CallBacks {

    private static final ThreadLocal<CallBacks> OF_THREAD = new ThreadLocal<>();

    private final Queue<Runnable> due = new ArrayDeque<>();
    private boolean running;

    private CallBacks() {}

    /** Moves calls to the calling thread's queue, and returns that. */
    static CallBacks takeOver(Queue<Runnable> calls) {
        CallBacks mine = OF_THREAD.get();
        if (mine == null) {
            mine = new CallBacks();
            OF_THREAD.set(mine);
        }
        for (Runnable call = calls.peek(); call != null; call = calls.peek()) {
            mine.due.add(call);
            calls.remove();
        }
        return mine;
    }

    /** Makes the calls, unless the thread is inside one of them: then they follow when that returns. */
    void run() {
        if (!running) {
            running = true;
            try {
                drain();
            } finally {
                running = false;
            }
        }
    }

    /** Makes the calling thread's calls even inside one, since what it is about to wait for may depend on them. */
    static void runBeforeWaiting() {
        CallBacks mine = OF_THREAD.get();
        if (mine != null) {
            mine.drain();
        }
    }

    /** Returns whether the calling thread is inside one of its calls. */
    static boolean areRunning() {
        CallBacks mine = OF_THREAD.get();
        return mine != null && mine.running;
    }

    private void drain() {
        for (Runnable call = due.poll(); call != null; call = due.poll()) {
            call.run();
        }
    }
}
