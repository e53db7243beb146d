package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.LinkTraits;
import org.jspecify.annotations.Nullable;

/**
 * The congestion window that all requesters share towards one peer. UDP has no flow control, so it keeps what is in
 * flight within what a socket's buffer holds: a packet costs about the kernel memory that it takes there. It grows and
 * shrinks as TCP's does.
 *
 * <p>Requesters whose remote queue pairs are dead would fill it for good. So when nothing is acknowledged while others
 * wait, the window is <em>stalled</em>: it stops counting what is in flight, and lets each waiting requester send one
 * packet, until that requester is answered.
 */
final class CongestionWindow {

    private static final int COST_PER_PACKET = 1024;

    // Below the 212,992 bytes that most hosts allow a socket.
    private static final int INITIAL_WINDOW = 160 * 1024;
    private static final int MIN_WINDOW = 40 * 1024;
    private static final int MAX_WINDOW = 4 << 20;
    private static final int GROWTH_PER_WINDOW = 8 * 1024;

    // What a waiting requester may send before the next has its turn. A read takes this much with a single packet.
    private static final int COST_PER_TURN = 2 * Transmitter.QUANTUM;

    private static final long FIRST_STALL_NANOS = 20_000_000;

    // A peer that is reading takes less than this to empty its socket of one window.
    private static final long FURTHER_STALL_NANOS = 200_000;

    final LossHistory losses = new LossHistory();

    private final Engine engine;
    private final int maxWindow;
    private final Timer stallTimer = new Timer() {
        @Override
        protected void expire() {
            checkForStall();
        }
    };

    private int shares;
    private int window;

    /** Below this size it doubles with each flight, and above it it grows by a fixed step. */
    private int threshold;

    private int inFlight;
    private long deliveredSinceGrowth;

    /** How much must be delivered before another loss counts as a new one. */
    private long undeliveredAtLoss;

    private boolean progressed;
    private boolean stalled;

    /** Counts the stalls. What was charged before the last one no longer counts. */
    private int epoch;

    // The requester that sends next, and the list of those that wait behind it.
    private @Nullable Share next;
    private @Nullable Share first;
    private @Nullable Share last;
    private boolean tookNewest;

    CongestionWindow(Engine engine, LinkTraits traits) {
        this.engine = engine;
        maxWindow = Math.max(MIN_WINDOW, Math.min(MAX_WINDOW, traits.capacity() / 4 * 3));
        window = traits.capacity() == LinkTraits.UNLIMITED ? maxWindow : Math.min(INITIAL_WINDOW, maxWindow);
        threshold = maxWindow;
    }

    static int cost(int packets, long bytes) {
        return (int) Math.min(MAX_WINDOW, (long) packets * COST_PER_PACKET + 2 * bytes);
    }

    /** Adds the requester of a queue pair. */
    Share join(Qp qp) {
        shares++;
        return new Share(qp);
    }

    boolean isUnused() {
        return shares == 0;
    }

    /** Halves the window, once for all the losses or congestion notifications of one flight. */
    void onCongestion() {
        if (undeliveredAtLoss <= 0) {
            window = Math.max(MIN_WINDOW, window / 2);
            threshold = window;
            undeliveredAtLoss = window;
        }
    }

    private void onDelivered(int cost) {
        progressed = true;
        undeliveredAtLoss -= cost;
        if (window < threshold) {
            window = Math.min(threshold, window + cost);
        } else if (window < maxWindow) {
            deliveredSinceGrowth += cost;
            if (deliveredSinceGrowth >= window) {
                deliveredSinceGrowth = 0;
                window = Math.min(maxWindow, window + GROWTH_PER_WINDOW);
            }
        }
    }

    private void checkForStall() {
        if (next != null && !progressed) {
            stalled = true;
            epoch++;
            inFlight = 0;
        }
        wakeNext();
    }

    /** The timeouts of dead queue pairs shrink the window, which must not slow the search for the healthy ones. */
    private int limit() {
        return stalled ? maxWindow : window;
    }

    private void wakeNext() {
        if (next != null) {
            next.qp.wake();
        }
    }

    /**
     * Passes the turn on. While stalled it takes the oldest and the newest in turn, so that a healthy requester need not
     * wait for all the dead ones that came before it.
     */
    private void passTurn() {
        tookNewest = stalled && !tookNewest;
        next = tookNewest ? last : first;
        if (next != null) {
            next.unlink();
            wakeNext();
        }
    }

    /** One requester's part of the window. */
    final class Share {

        private final Qp qp;
        private int charged;
        private int chargedInEpoch;
        private int answeredInEpoch;
        private int chargedInTurn;
        private boolean awaitsAnswer;
        private boolean waiting;
        private @Nullable Share before;
        private @Nullable Share after;

        private Share(Qp qp) {
            this.qp = qp;
        }

        CongestionWindow window() {
            return CongestionWindow.this;
        }

        /** Returns whether it is this requester's turn, and there is room. */
        @SuppressWarnings("ReferenceEquality") // shares have identity
        boolean admits(int cost) {
            return (inFlight == 0 || inFlight + cost <= limit())
                    && (next == null || next == this)
                    && !(awaitsAnswer && isLimitedToOnePacket());
        }

        /** Returns whether a packet that it admits would be followed by another of that cost. */
        boolean admitsTwo(int cost) {
            return inFlight + 2 * cost <= limit() && !isLimitedToOnePacket();
        }

        /** Returns how many packets of that cost in a row would each be followed by another, as in {@link #admitsTwo}. */
        int packetsBeforeLast(int cost) {
            return admitsTwo(cost) ? (limit() - inFlight) / cost - 1 : 0;
        }

        private boolean isLimitedToOnePacket() {
            return stalled && answeredInEpoch != epoch;
        }

        void charge(int cost) {
            charged = charge() + cost;
            chargedInEpoch = epoch;
            inFlight += cost;
            chargedInTurn += waiting ? cost : 0;
            awaitsAnswer = true;
        }

        private int charge() {
            return chargedInEpoch == epoch ? charged : 0;
        }

        /** Takes back the charge of packets that were acknowledged; {@code all} says that no other is outstanding. */
        void onAcknowledged(int cost, boolean all) {
            answeredInEpoch = epoch;
            awaitsAnswer = !all;
            onDelivered(release(all ? charge() : Math.min(cost, charge())));
        }

        /** Takes back the whole charge, since what is outstanding will be sent again. */
        void releaseAll() {
            awaitsAnswer = false;
            release(charge());
        }

        private int release(int amount) {
            charged -= amount;
            inFlight -= amount;
            wakeNext();
            return amount;
        }

        /** Stops sending for now. If that is because of the window it waits, at the back once it has had a whole turn. */
        @SuppressWarnings("ReferenceEquality") // shares have identity
        void pause(boolean stoppedByWindow) {
            // One that waits for the answer to its single packet is woken by that answer, or by its timeout.
            boolean waits = stoppedByWindow && !(awaitsAnswer && isLimitedToOnePacket());
            if (waiting && (!waits || chargedInTurn >= COST_PER_TURN)) {
                waiting = false;
                chargedInTurn = 0;
                if (next == this) {
                    passTurn();
                } else {
                    unlink();
                }
            }
            if (waits && !waiting) {
                waiting = true;
                joinLine();
            }
            if (next == null) {
                stalled &= stoppedByWindow;
            } else if (!stallTimer.isArmed() && (next != this || first != null || inFlight > charge())) {
                progressed = false;
                engine.arm(stallTimer, stalled ? FURTHER_STALL_NANOS : FIRST_STALL_NANOS);
            }
        }

        /** Stops because the link takes no more for now. That ends its turn only if it has had a whole one. */
        void pauseForLink() {
            if (chargedInTurn >= COST_PER_TURN) {
                pause(false);
            }
        }

        private void joinLine() {
            if (next == null) {
                next = this;
                return;
            }
            before = last;
            if (last == null) {
                first = this;
            } else {
                last.after = this;
            }
            last = this;
        }

        private void unlink() {
            if (before == null) {
                first = after;
            } else {
                before.after = after;
            }
            if (after == null) {
                last = before;
            } else {
                after.before = before;
            }
            before = null;
            after = null;
        }

        /** Gives the share up for good. */
        void leave() {
            releaseAll();
            pause(false);
            if (--shares == 0) {
                engine.remove(stallTimer);
            }
        }
    }
}
