package io.softverbs.provider.engine;

import org.jspecify.annotations.Nullable;

/**
 * Notices a thread that keeps the turn while it is blocked on something that the simulation cannot see. A thread that
 * waits for its turn takes samples. They are counted and not timed, so that a pause of the whole JVM is no finding.
 */
final class Watchdog {
    static final long SAMPLE_NANOS = 50_000_000;

    // A short wait for a real lock, such as a logger's, is harmless. Code that only computes gets far longer.
    private static final int BLOCKED_SAMPLES = 40;
    private static final int RUNNING_SAMPLES = 1200;
    private static final int SLEEPING_SAMPLES = 4;

    private long lastCalls = -1;
    private int blocked;
    private int silent;
    private int sleeping;

    /**
     * Looks at the thread that has the turn, and returns what is wrong with it, or null.
     *
     * @param calls a number that changes whenever a thread calls the simulation
     */
    synchronized @Nullable String sample(ScheduledThread thread, long calls) {
        if (calls != lastCalls) {
            lastCalls = calls;
            blocked = 0;
            silent = 0;
        }
        Thread.State state = thread.carrier.getState();
        blocked = state == Thread.State.RUNNABLE ? 0 : blocked + 1;
        silent++;
        String problem;
        if (state == Thread.State.TIMED_WAITING && isInSleep(thread.carrier) && ++sleeping >= SLEEPING_SAMPLES) {
            problem = "is in Thread.sleep, which lets no virtual time pass; use Simulation.sleep";
        } else if (blocked >= BLOCKED_SAMPLES) {
            problem = "is blocked on " + (state == Thread.State.BLOCKED ? "a monitor" : "something")
                    + " that the simulation cannot see, so no other thread gets a turn; hold no lock across a verb, and"
                    + " wait with the simulation's queue, executor, sleep or join";
        } else if (silent >= RUNNING_SAMPLES) {
            problem =
                    "has not called the simulation for a minute, so no other thread gets a turn; it may be spinning on"
                            + " a field or a ByteBuffer, or reading a socket";
        } else {
            return null;
        }
        return thread + " " + problem + thread.describeStack();
    }

    private static boolean isInSleep(Thread thread) {
        StackTraceElement[] stack = thread.getStackTrace();
        return stack.length > 0
                && stack[0].getClassName().equals(Thread.class.getName())
                && stack[0].getMethodName().startsWith("sleep");
    }
}
