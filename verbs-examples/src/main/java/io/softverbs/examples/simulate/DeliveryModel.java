package io.softverbs.examples.simulate;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import java.util.function.Consumer;

/**
 * The model of what one send queue delivers to one destination. It has a region there that nothing else touches, so its
 * requests take effect in one order and the model needs no notion of time.
 */
abstract sealed class DeliveryModel permits ReliableDelivery, LossyDelivery {
    final SendQueueModel sendQueue;
    final ReceiveQueueModel receiveQueue;
    final MemoryRegion region;
    final int size;

    private final int at;
    private final Consumer<SendRequest> destination;

    DeliveryModel(
            RunContext context,
            SendQueueModel sendQueue,
            ReceiveQueueModel receiveQueue,
            Consumer<SendRequest> destination) {
        this.sendQueue = sendQueue;
        this.receiveQueue = receiveQueue;
        this.destination = destination;
        // A large region makes reads of several pieces, and fills congestion windows.
        size = context.chance(10) ? 12_000 : 8 * context.between(2, 128);
        DeviceModel target = receiveQueue.node;
        at = target.memory.allocate(context, size);
        region = target.register(
                at,
                size,
                Access.LOCAL_WRITE,
                Access.REMOTE_WRITE,
                Access.REMOTE_READ,
                Access.REMOTE_ATOMIC,
                Access.WINDOW_BIND);
        sendQueue.deliveries.add(this);
    }

    /** Names the destination in a request, if the type of queue pair needs that. */
    final void aim(SendRequest work) {
        destination.accept(work);
    }

    /** Returns what the region holds now. */
    final byte[] collect() {
        return receiveQueue.node.memory.collect(at, size);
    }

    /** Returns the bytes for a write to carry. */
    abstract byte[] dataFor(RunContext context, int offset, int length);

    abstract void onPosted(Request request);

    abstract void onArrival(ReceivedMessage message);

    /** Judges the region and the messages once nothing more can happen. */
    abstract void audit();

    @Override
    public final String toString() {
        return "the delivery from " + sendQueue + " to " + receiveQueue.node;
    }
}
