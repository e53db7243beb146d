package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.rules.Transitions;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Names;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.ring.WorkRing;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The device's side of a queue pair: its state machine and its queues. The engine runs it when its doorbell rings. */
public final class Qp extends QpContext {
    /** The warnings that a queue pair gives only once. */
    public enum Warning {
        NO_READ_DEPTH,
        LONGEST_RNR_WAIT,
        RECEIVE_TOO_SMALL,
        NO_RECEIVE,
        UNSIGNALED_WAIT
    }

    public final int number;
    public final int domain;
    public final @Nullable Object xrcDomain;
    public final long accessKey;
    public final Counters counters;
    public final SendQueue sendQueue;
    public final ReceiveQueue receiveQueue;
    final @Nullable CqAttachment receiveCq;

    /** What the application calls it, or nothing. */
    public volatile String name = "";

    private Object handle;
    private volatile QueuePairState state = QueuePairState.RESET;
    private @Nullable Transport transport;

    /** Null unless it is in SQD. */
    private @Nullable DrainedQueueTimer drainedTimer;

    private String failureCause = "";
    private boolean refusedRequest;
    private boolean stoppedInError;
    private boolean lostCompletion;
    private boolean draining;
    private boolean established;
    private int warnings;

    public Qp(Hca hca, Port port, QueuePairConfig config, QpParts parts) {
        super(hca, port, config.type());
        accessKey = config.accessKey();
        handle = parts.handle();
        domain = parts.domain();
        xrcDomain = parts.xrcDomain();
        receiveQueue = parts.receiveQueue();
        receiveCq = parts.receiveCq();
        counters = new Counters(hca.counters());
        number = hca.queuePairs.pick();
        sendQueue = new SendQueue(this, parts.sendRing(), parts.sendCq(), config);
        hca.queuePairs.put(number, this);
        if (config.has(QueuePairConfig.Flag.CROSS_CHANNEL)) {
            hca.crossChannel.add(this);
        }
    }

    @SuppressWarnings("ReferenceEquality") // queue pairs have identity
    public boolean isOpen() {
        return hca.findQueuePair(number) == this;
    }

    /** Returns a range through which the peer of this queue pair can reach local memory. */
    public RemoteRange newRemoteRange() {
        return new RemoteRange(hca.memoryAccess, counters, this);
    }

    /** Unbinds a type 2 window at the peer's request and returns null, or returns why it cannot. */
    public @Nullable String invalidateForPeer(int key, int keyDomain) {
        return hca.keys().invalidate(key, keyDomain, this, true);
    }

    /** Returns the shared receive queue with this number, or null if the XRC domain of this queue pair has none. */
    public @Nullable ReceiveQueue findXrcQueue(int srqNumber) {
        ReceiveQueue queue = hca.sharedQueues.get(srqNumber);
        return queue != null && Objects.equals(queue.xrcDomain(), xrcDomain) ? queue : null;
    }

    /** Returns the state. Any thread may call it. */
    @Override
    public QueuePairState state() {
        return state;
    }

    @Override
    public void checkMove(QueuePairState to) {
        if (to == QueuePairState.RTR) {
            port.requireDatagrams(this);
        }
    }

    /** Returns the transport while it may take packets, else null. */
    public @Nullable Transport transport() {
        return state == QueuePairState.ERR ? null : transport;
    }

    @Override
    public boolean isDraining() {
        return draining;
    }

    /** Returns whether it failed because a completion queue had no room. */
    public boolean hasLostCompletion() {
        return lostCompletion;
    }

    /** Says that it is in ERR or SQE, and why. */
    public String failureCause() {
        return failureCause;
    }

    /** Returns whether it is in ERR because it refused a request of its peer. */
    public boolean hasRefusedRequest() {
        return refusedRequest;
    }

    /** Returns the explanation in the completion of a flushed request. */
    String explainFlush() {
        return attribute("flushed: " + failureCause);
    }

    /** Makes its events name another handle, because the one that they named has closed. */
    public void setHandle(Object newHandle) {
        handle = newHandle;
    }

    public void raise(AsyncEvent.Type event, String explanation) {
        hca.events().raise(event, handle, attribute(explanation));
    }

    /** Makes an explanation say which queue pair it is about, if the application has named it. */
    public String attribute(String explanation) {
        return name.isEmpty() || explanation.contains(toString()) ? explanation : this + ": " + explanation;
    }

    /** Returns whether this is the first time that a warning is due, and remembers that it was. */
    public boolean isFirst(Warning warning) {
        int before = warnings;
        warnings |= 1 << warning.ordinal();
        return warnings != before;
    }

    /** Asks the engine to run it, so that it sends or flushes what has been posted. */
    public void wake() {
        hca.engine().schedule(this);
    }

    @Override
    protected void run() {
        QueuePairState now = state;
        if (now == QueuePairState.ERR || now == QueuePairState.SQE) {
            flushAfterFailure();
        } else if (transport != null && now != QueuePairState.RTR) {
            transport.transmit();
            if (drainedTimer != null && sendQueue.hasUnfetched()) {
                drainedTimer.start();
            }
        }
    }

    /** Does {@code ibv_modify_qp}, or throws and changes nothing. */
    @Override
    public void modify(QueuePairAttributes changes) {
        if (state == QueuePairState.SQE) {
            // What was posted in SQE is flushed, even if its doorbell has not been served yet.
            flushAfterFailure();
        }
        QueuePairState target = Transitions.check(this, changes);
        if (target == QueuePairState.RESET) {
            reset();
        } else if (target == QueuePairState.ERR) {
            fail("the application moved it there");
        } else {
            QueuePairState previous = state;
            setAttributes(changes);
            setState(target);
            if (transport != null) {
                transport.onModified(previous);
            } else if (target == QueuePairState.RTR) {
                transport = port.requireDatagrams(this).open(this);
            }
            if (previous == QueuePairState.RTS && target == QueuePairState.SQD) {
                attributes().notifyWhenDrained(changes.notifyWhenDrained());
                draining = true;
                if (sendQueue.isIdle()) {
                    onDrained();
                }
            }
            wake();
        }
    }

    /** Moves straight to RTS on a connection that the port has made, as iWARP does. */
    public void establish(Transport connection, QueuePairAttributes negotiated) {
        transport = connection;
        setAttributes(negotiated);
        setState(QueuePairState.RTS);
        wake();
    }

    private void setState(QueuePairState next) {
        QueuePairState previous = state;
        state = next;
        if (next != previous) {
            if (drainedTimer != null) {
                drainedTimer.stop();
            }
            drainedTimer = next == QueuePairState.SQD ? new DrainedQueueTimer(this) : null;
            hca.observer().onStateChanged(this, previous);
        }
    }

    /** Finishes the request in a slot without a CQE. */
    void finishUnreported(WorkRing queue, int slot, CompletionStatus status) {
        hca.observer().onFinished(this, queue, slot, status, null);
        if (queue.freesWithoutPoll()) {
            queue.release(slot);
        }
    }

    void onDrained() {
        draining = false;
        if (attributes().notifyWhenDrained()) {
            raise(AsyncEvent.Type.SQ_DRAINED, this + " has finished the sends that it had started");
        }
    }

    /** Notes a request from the peer. If the first one finds the queue pair in RTR, it raises COMM_EST. */
    public void onRequest() {
        if (!established) {
            established = true;
            if (state == QueuePairState.RTR) {
                raise(AsyncEvent.Type.COMM_EST, this + " got its first packet while in RTR");
            }
        }
    }

    /** Enters ERR, stops the transport and flushes. The reason follows the word "because". */
    public void fail(String reason) {
        mark(QueuePairState.ERR, reason);
        flushAfterFailure();
    }

    /** Fails because it has refused a request of its peer, for this reason. */
    public void failAfterRefusing(String reason) {
        refusedRequest |= state != QueuePairState.ERR;
        fail("it refused a request: " + reason);
    }

    /** Enters ERR because a CQE was lost. The transport may be in the middle of its work, so the flush comes later. */
    void failOnLostCompletion(String reason) {
        if (state != QueuePairState.ERR) {
            mark(QueuePairState.ERR, reason);
            lostCompletion = true;
            raise(AsyncEvent.Type.QP_FATAL, this + " lost a completion because " + reason);
            wake();
        }
    }

    /** Enters the state that a failed send request leads to; {@link #flushAfterFailure} must follow. */
    void markSendFailure(String reason) {
        mark(type == QueuePairType.UC || type == QueuePairType.UD ? QueuePairState.SQE : QueuePairState.ERR, reason);
    }

    private void mark(QueuePairState failed, String reason) {
        if (state != QueuePairState.ERR) {
            failureCause = this + " is in " + failed + " because " + reason;
            draining = false;
            setState(failed);
        }
    }

    /**
     * Stops the transport of a failed queue pair and flushes what has been posted. A post that this comes too early for
     * rings the doorbell afterwards, which leads here again.
     */
    void flushAfterFailure() {
        // A poster writes the doorbell record, fences and reads the state; this is the other half.
        VarHandle.fullFence();
        boolean entering = state == QueuePairState.ERR && !stoppedInError;
        if (entering) {
            stoppedInError = true;
            stopTransport();
        }
        sendQueue.flush();
        if (state == QueuePairState.ERR && !receiveQueue.isShared()) {
            receiveQueue.flush(this);
        } else if (entering) {
            raise(AsyncEvent.Type.QP_LAST_WQE_REACHED, this + " is in ERR and will take no more shared receives");
        }
    }

    private void stopTransport() {
        Transport stopping = transport;
        transport = null;
        if (stopping != null) {
            stopping.stop();
        }
    }

    /** Forgets all but its configuration. The driver then empties the rings and purges the completion queues. */
    private void reset() {
        setState(QueuePairState.RESET);
        stopTransport();
        sendQueue.reset();
        receiveQueue.reset();
        clearAttributes();
        stoppedInError = false;
        lostCompletion = false;
        refusedRequest = false;
        draining = false;
        established = false;
    }

    public void close() {
        hca.queuePairs.remove(number);
        reset();
        hca.crossChannel.remove(this);
    }

    @Override
    public String toString() {
        return "QP " + Hex.of(number) + Names.suffix(name);
    }
}
