package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * The congestion window that all requesters share towards one peer. UDP has no flow control, so it keeps what is in
 * flight within what a socket's buffer holds: a packet costs about the kernel memory that it takes there.
 */
final class CongestionWindow extends Timer {
    private static final int COST_PER_PACKET = 1024;
    // Below the 212,992 bytes that most hosts allow a socket.
    private static final int INITIAL_WINDOW = 160 * 1024;
    private static final int MIN_WINDOW = 40 * 1024;
    private static final int MAX_WINDOW = 4 << 20;
    private static final int GROWTH_PER_WINDOW = 8 * 1024;
    private static final long STALL_NANOS = 20_000_000;

    final LossHistory losses = new LossHistory();
    int users;

    private final Engine engine;
    private final int maxWindow;
    private final Deque<Requester> waiting = new ArrayDeque<>(1);
    private int window;
    private int threshold;
    private int inFlight;
    private long releasedSinceGrowth;
    private long unreleasedAtLoss;
    private boolean progressed;
    // Charges from an earlier epoch are void.
    private int epoch;

    CongestionWindow(Engine engine, int receiveCapacity) {
        this.engine = engine;
        maxWindow = Math.max(MIN_WINDOW, Math.min(MAX_WINDOW, receiveCapacity / 4 * 3));
        window = receiveCapacity == Integer.MAX_VALUE ? maxWindow : Math.min(INITIAL_WINDOW, maxWindow);
        threshold = maxWindow;
    }

    static int cost(int packets, long bytes) {
        return (int) Math.min(MAX_WINDOW, (long) packets * COST_PER_PACKET + 2 * bytes);
    }

    /** Returns whether it is this requester's turn, and there is room. */
    @SuppressWarnings("ReferenceEquality") // requesters have identity
    boolean admits(Requester requester, int cost) {
        return (inFlight == 0 || inFlight + cost <= window) && (waiting.isEmpty() || waiting.peekFirst() == requester);
    }

    void charge(Requester requester, int cost) {
        if (requester.epoch != epoch) {
            requester.epoch = epoch;
            requester.charged = 0;
        }
        requester.charged += cost;
        inFlight += cost;
    }

    /** Takes back part of a requester's charge, or with {@link Integer#MAX_VALUE} all of it. */
    void release(Requester requester, int cost, boolean delivered) {
        int amount = requester.epoch == epoch ? Math.min(cost, requester.charged) : 0;
        requester.charged -= amount;
        inFlight -= amount;
        if (delivered) {
            progressed = true;
            unreleasedAtLoss -= amount;
            grow(amount);
        }
        wakeFirst();
    }

    private void grow(int amount) {
        if (window < threshold) {
            window = Math.min(threshold, window + amount);
        } else if (window < maxWindow && (releasedSinceGrowth += amount) >= window) {
            releasedSinceGrowth = 0;
            window = Math.min(maxWindow, window + GROWTH_PER_WINDOW);
        }
    }

    /** Halves the window, once for all the losses of one flight. */
    void onLoss() {
        if (unreleasedAtLoss <= 0) {
            window = Math.max(MIN_WINDOW, window / 2);
            threshold = window;
            unreleasedAtLoss = window;
        }
    }

    /** Ends a requester's turn. One that the window has stopped keeps its place if it sent nothing. */
    @SuppressWarnings("ReferenceEquality") // requesters have identity
    void endTurn(Requester requester, boolean blocked, boolean sent) {
        if (requester.waiting && (!blocked || (sent && waiting.peekFirst() == requester))) {
            requester.waiting = false;
            waiting.remove(requester);
            wakeFirst();
        }
        if (blocked && !requester.waiting) {
            requester.waiting = true;
            waiting.addLast(requester);
        }
        if (waiting.size() > (requester.waiting ? 1 : 0) || (blocked && inFlight > requester.charged)) {
            watch();
        }
    }

    private void watch() {
        if (!isArmed()) {
            progressed = false;
            engine.arm(this, STALL_NANOS);
        }
    }

    private void wakeFirst() {
        Requester first = waiting.peekFirst();
        if (first != null) {
            first.wake();
        }
    }

    /** Forgives what is in flight if nothing moves, so that a connection to a dead QP cannot hold up the others. */
    @Override
    protected void expire() {
        if (!waiting.isEmpty()) {
            if (!progressed) {
                epoch++;
                inFlight = 0;
            }
            wakeFirst();
        }
    }
}
