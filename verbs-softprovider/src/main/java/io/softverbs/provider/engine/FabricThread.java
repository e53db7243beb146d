package io.softverbs.provider.engine;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The one background thread of all the devices of a fabric in memory, and the list of those devices. */
public final class FabricThread extends BackgroundThread {

    /** The engines that wait for the application's next poll. Guarded by itself. */
    private final Queue<Engine> expectingPoll = new ArrayDeque<>(0);

    private volatile boolean anyExpectsPoll;
    private volatile MemoryRunner[] members = {};

    // Every poller of the fabric reads this object, so it is padded, here and in its superclass.
    @SuppressWarnings("UnusedVariable")
    private @Nullable Object after0, after1, after2, after3, after4, after5, after6, after7;
    @SuppressWarnings("UnusedVariable")
    private @Nullable Object after8, after9, after10, after11, after12, after13, after14;

    private FabricThread(String name) {
        super(name);
    }

    /** Starts the thread of a fabric that has no devices yet. */
    public static FabricThread start(String name) {
        FabricThread fabric = new FabricThread(name);
        fabric.start();
        return fabric;
    }

    /** Ends the thread. */
    public void close() {
        stop();
    }

    /** Returns the devices' runners, in an array that is never changed. */
    MemoryRunner[] members() {
        return members;
    }

    synchronized void add(MemoryRunner runner) {
        MemoryRunner[] more = Arrays.copyOf(members, members.length + 1);
        more[members.length] = runner;
        members = more;
    }

    synchronized void remove(MemoryRunner runner) {
        int index = Arrays.asList(members).indexOf(runner);
        if (index >= 0) {
            MemoryRunner[] fewer = Arrays.copyOf(members, members.length - 1);
            System.arraycopy(members, index + 1, fewer, index, fewer.length - index);
            members = fewer;
        }
    }

    void expectPoll(Engine engine) {
        synchronized (expectingPoll) {
            if (!expectingPoll.contains(engine)) {
                expectingPoll.add(engine);
            }
            anyExpectsPoll = true;
        }
    }

    /** The application polls one of the devices, which may be waiting for what another holds back. */
    void onPoll() {
        while (anyExpectsPoll) {
            Engine engine;
            synchronized (expectingPoll) {
                engine = expectingPoll.poll();
                anyExpectsPoll = !expectingPoll.isEmpty();
            }
            if (engine != null) {
                engine.onPoll();
            }
        }
    }

    @Override
    boolean pollersKeepUp(long now) {
        for (MemoryRunner member : members) {
            if (member.polling.keepsUp(now)) {
                return true;
            }
        }
        return false;
    }

    @Override
    int doWork(long now) {
        int total = 0;
        boolean busy = false;
        for (MemoryRunner member : members) {
            int work = member.runIfUnattended(now, null);
            busy |= work == BUSY;
            total += Math.max(0, work);
        }
        return total == 0 && busy ? BUSY : total;
    }

    @Override
    long nextDue() {
        long earliest = Timer.NEVER;
        for (MemoryRunner member : members) {
            earliest = Math.min(earliest, member.nextDue());
        }
        return earliest;
    }
}
