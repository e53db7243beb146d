package io.softverbs.examples.simulate;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import java.util.function.Consumer;

/**
 * The way from one send queue to one destination, with a region there that nothing else touches. So its requests have
 * one order, and the model needs no notion of time.
 */
abstract sealed class Lane permits ReliableLane, LossyLane {
    final Flow flow;
    final Inbox inbox;
    final MemoryRegion region;
    final int size;

    private final int at;
    private final Consumer<SendRequest> destination;

    Lane(World world, Flow flow, Inbox inbox, Consumer<SendRequest> destination) {
        this.flow = flow;
        this.inbox = inbox;
        this.destination = destination;
        // A large one makes reads of several pieces, and fills congestion windows.
        size = world.chance(10) ? 12_000 : 8 * world.between(2, 128);
        Node target = inbox.node;
        at = target.arena.allocate(world, size);
        region = target.register(
                at,
                size,
                Access.LOCAL_WRITE,
                Access.REMOTE_WRITE,
                Access.REMOTE_READ,
                Access.REMOTE_ATOMIC,
                Access.WINDOW_BIND);
        flow.lanes.add(this);
    }

    /** Names the destination in a request, if the type of queue pair needs that. */
    final void aim(SendRequest work) {
        destination.accept(work);
    }

    /** Returns what the region holds now. */
    final byte[] collect() {
        return inbox.node.arena.collect(at, size);
    }

    /** Returns the bytes for a write to carry. */
    abstract byte[] dataFor(World world, int offset, int length);

    abstract void onPosted(Request request);

    abstract void onArrival(Message message);

    /** Judges the region and the messages once nothing more can happen. */
    abstract void audit();

    @Override
    public final String toString() {
        return "the lane from " + flow + " to " + inbox.node;
    }
}
