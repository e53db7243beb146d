package io.softverbs.provider.engine;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A thread that runs only when the {@link ThreadScheduler} gives it the turn. Fields that are not volatile belong to
 * whichever thread has the turn.
 */
public final class ScheduledThread {
    final String name;
    final @Nullable SimulatedNode node;
    /** Whether it serves an executor, and so need not end for a run to be over. */
    final boolean daemon;

    final HoldUps.History history = new HoldUps.History();
    final PollingStreak polling = new PollingStreak();

    /** The platform thread that carries it. Only the main thread's ever changes. */
    volatile Thread carrier;

    @Nullable
    Wait wait;

    /** The node whose device it last used. */
    @Nullable
    SimulatedNode lastUsed;

    int stepsWithoutTime;

    /** Whether each call into the simulation throws, so that its stack unwinds. */
    volatile boolean stopped;

    volatile boolean ended;
    int timesStopped;

    /** The thread that waits for it to unwind. */
    @Nullable
    ScheduledThread stopper;

    /** Whether it is the one that watches the main thread, while that has the turn. */
    volatile boolean watchesMain;

    /** Holds an interrupt while the carrier is parked, which it could not be with its own flag set. */
    volatile boolean interruptPending;

    ScheduledThread(String name, @Nullable SimulatedNode node, boolean daemon, Thread carrier) {
        this.name = name;
        this.node = node;
        this.daemon = daemon;
        this.carrier = carrier;
    }

    public String name() {
        return name;
    }

    public boolean hasEnded() {
        return ended;
    }

    public void interrupt() {
        carrier.interrupt();
    }

    /** The flag is read first, since a parked carrier sets {@link #interruptPending} before it clears its flag. */
    boolean isInterrupted() {
        return carrier.isInterrupted() || interruptPending;
    }

    /** Returns its stack as a trace prints it, without the frames of the scheduler at either end. */
    String describeStack() {
        List<String> lines = new ArrayList<>();
        for (StackTraceElement frame : carrier.getStackTrace()) {
            String type = frame.getClassName();
            if (type.equals(ThreadScheduler.Carrier.class.getName())) {
                break;
            }
            if (type.equals(ThreadScheduler.class.getName()) || type.equals(SimulatedRunner.class.getName())) {
                lines.clear();
            } else if (!type.contains("$$Lambda")) {
                lines.add("\n      at " + type + "." + frame.getMethodName() + "(" + frame.getFileName() + ":"
                        + frame.getLineNumber() + ")");
            }
        }
        return String.join("", lines.subList(0, Math.min(lines.size(), 16)));
    }

    @Override
    public String toString() {
        return "thread \"" + name + "\"";
    }
}
