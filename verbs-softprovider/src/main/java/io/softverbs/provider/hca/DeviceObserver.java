package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.provider.memory.DmaObserver;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.ring.CqeRing;
import io.softverbs.provider.ring.PollObserver;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.WorkRing;
import io.softverbs.provider.ring.WqeOpcode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sees what the application and the device do. Tools such as the buffer checker attach here and nowhere else. Every
 * method does nothing by default, so the JIT compiler drops the calls to {@link #NONE}.
 *
 * <p>Posts and polls call it without the engine's lock, on any thread and under the lock of their ring. So an observer
 * guards its state with a lock of its own, and takes no other lock inside a call.
 */
public interface DeviceObserver extends DmaObserver, PollObserver {
    DeviceObserver NONE = new DeviceObserver() {};

    /** Returns an observer that tells this one of each event, and then the other. */
    @SuppressWarnings("ReferenceEquality") // NONE is the only one of its kind
    default DeviceObserver andThen(DeviceObserver other) {
        return this == NONE ? other : new ObserverPair(this, other);
    }

    // Called on the application's thread, with no ring's lock held.

    /** A verb is about to act. The thread holds the engine's lock only if another verb called this one. */
    default void onVerb() {}

    /** The verb that is about to act is a poll of a completion queue. */
    default void onPoll() {
        onVerb();
    }

    /** The application is about to read or write a region through its methods. */
    default void onRegionAccess(Region region, long offset, long length, boolean write) {}

    /** The application has written a region through its methods. */
    default void onRegionWritten(Region region, long offset, long length) {}

    /** The application has read a region with acquire ordering, as it does to see whether a WRITE has arrived. */
    default void onMemoryPolled() {}

    // Called under the lock of the ring, after the WQE is written and before the doorbell is rung.

    default void onSendPosted(Qp qp, QueuePairConfig config, int ordinal, WqeOpcode operation, SendRequest request) {}

    /** {@code owner} is the application's queue pair or shared receive queue. */
    default void onReceivePosted(Object owner, ReceiveRing ring, int slot, ReceiveRequest request) {}

    // Called under the engine's lock.

    /** Returns whether a send queue may start its next request. An observer that says no wakes the queue pair later. */
    default boolean mayFetch(Qp qp) {
        return true;
    }

    /** As {@link #mayFetch}, once the request is decoded and no earlier one holds it back. */
    default boolean maySend(Qp qp, int ordinal, Message message) {
        return true;
    }

    /** Returns what delays the accesses of a queue pair's peer, or null. It is asked when a transport is made. */
    default @Nullable WeakOrder weakOrderOf(Qp qp) {
        return null;
    }

    /** What a key gives access to may be about to change: its region is registered again, or its window unbound. */
    default void onRevoking(int key) {}

    /** The device has started a message of the send request with this ordinal. */
    default void onFetched(Qp qp, int ordinal, Message message) {}

    /**
     * The send request or receive in a slot has finished.
     *
     * @param cq where its CQE is about to be written, or null if it has none
     */
    default void onFinished(Qp qp, WorkRing ring, int slot, CompletionStatus status, @Nullable Cq cq) {}

    /** The CQE of the request that last finished is now the newest in this ring. */
    default void onPublished(CqeRing ring) {}

    default void onAsyncEvent(AsyncEvent event) {}

    default void onConnectionEvent(ConnectionEvent event) {}

    default void onStateChanged(Qp qp, QueuePairState previous) {}

    /** A ring has lost all its requests, because its queue was reset or closed. */
    default void onEmptied(WorkRing ring) {}

    /** A region has been registered, or registered again with the same keys. */
    default void onRegistered(Region region) {}

    /** A region is about to be deregistered. */
    default void onDeregistering(Region region) {}

    /** Writes to the device's log what it could not write when it happened, for lack of the engine's lock. */
    default void flushLog() {}

    /** Returns the mistakes of the application that it has found since the last call. */
    default List<String> takeReports() {
        return List.of();
    }
}
