package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A receive queue, shared or not. It is small and refilled only now and then, so senders find it empty. */
final class ReceiveQueueModel {
    static final int DEPTH = 8;
    static final int MAX_MESSAGE = 1100;

    private static final int GRH_BYTES = 40;

    final DeviceModel node;

    private final RunContext context;
    private final Consumer<ReceiveRequest> queue;
    private final @Nullable QueuePair owner;
    private final boolean managed;
    private final int grhBytes;
    private int posted;
    private int enabled;
    private int claimed;
    private int completed;
    private boolean flushing;

    /** A receive that has not completed. */
    record Receive(ReceiveQueueModel receiveQueue, int ordinal, ScatteredBuffer buffer) {}

    /** Creates the model of a queue pair's own receive queue. */
    ReceiveQueueModel(RunContext context, DeviceModel node, QueuePair owner) {
        this(context, node, owner::postReceive, owner);
    }

    ReceiveQueueModel(RunContext context, DeviceModel node, SharedReceiveQueue srq) {
        this(context, node, srq::postReceive, null);
    }

    private ReceiveQueueModel(
            RunContext context, DeviceModel node, Consumer<ReceiveRequest> queue, @Nullable QueuePair owner) {
        this.context = context;
        this.node = node;
        this.queue = queue;
        this.owner = owner;
        managed = owner != null && owner.config().has(QueuePairConfig.Flag.MANAGED_RECEIVE);
        grhBytes = owner != null && owner.type() == QueuePairType.UD ? GRH_BYTES : 0;
    }

    boolean isShared() {
        return owner == null;
    }

    boolean isEmpty() {
        return completed == posted;
    }

    /** Posts up to that many receives. */
    void refill(int count) {
        for (int i = 0; i < count && !flushing && posted - completed < DEPTH; i++) {
            ScatteredBuffer buffer = new ScatteredBuffer(context, node, grhBytes + MAX_MESSAGE, 2);
            ReceiveRequest request = new ReceiveRequest().id(context.nextId());
            buffer.addTo(request);
            node.receives.put(request.id(), new Receive(this, posted++, buffer));
            queue.accept(request);
        }
    }

    /** Releases up to that many receives of a managed queue. */
    void enable(int count) {
        if (managed && owner != null) {
            enabled += node.enable(Opcode.RECEIVE_ENABLE, owner, Math.min(count, posted - enabled));
        }
    }

    /** Returns whether that many more messages may be sent. iWARP cannot wait for a receive, so it needs credit. */
    boolean claim(int messages) {
        if (!context.iwarp) {
            return true;
        }
        refill(claimed + messages - posted);
        boolean granted = claimed + messages <= posted;
        claimed += granted ? messages : 0;
        return granted;
    }

    /** Returns the message that a receive got, or null if it failed. */
    @Nullable
    ReceivedMessage onCompletion(Receive receive, WorkCompletion completion) {
        require(isShared() || receive.ordinal == completed, completion, " is out of order");
        completed++;
        if (!completion.isSuccess()) {
            flushing = !isShared();
            receive.buffer.collect();
            return null;
        }
        require(!managed || receive.ordinal < enabled, completion, " used a receive that was not enabled");
        int length = (int) completion.byteLength();
        boolean hasPayload = completion.opcode() == CompletionOpcode.RECEIVE;
        require(
                !hasPayload || (length >= grhBytes && length <= grhBytes + MAX_MESSAGE),
                completion,
                " does not fit its buffer");
        ByteBuffer payload =
                ByteBuffer.wrap(receive.buffer.collect(hasPayload ? length : 0)).position(grhBytes);
        if (owner != null && owner.type() == QueuePairType.UC) {
            // A message that was lost halfway may have used this receive before.
            receive.buffer.collect();
        }
        return new ReceivedMessage(
                completion.opcode(),
                (long) length - grhBytes,
                completion.flags() & ~WorkCompletion.FLAG_GRH,
                completion.immediate() | completion.invalidatedKey(),
                payload.slice());
    }
}
