package io.softverbs.examples.simulate;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Opcode;
import io.softverbs.api.SendRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A send request, and what the model expects of it. */
final class Request {
    final SendQueueModel sendQueue;
    final SendRequest work;
    /** The receives that it completes, in order. */
    final List<ReceivedMessage> messages = new ArrayList<>(1);

    /** Where it takes effect; null if it sends nothing or must be refused. */
    @Nullable
    DeliveryModel delivery;
    // The part of the destination's region that it touches, and what it leaves there if it changes that.
    int offset;
    int length;
    byte @Nullable [] stored;
    /** Where the answer to a read or an atomic goes. */
    @Nullable
    ScatteredBuffer sink;
    /** How it must fail, if it is a deliberate mistake. */
    @Nullable
    CompletionStatus doom;
    /** Checks, and notes, what its success implies. */
    Runnable onSuccess = () -> {};

    // Its place in its queue, and among the requests to its destination.
    int ordinal;
    int placeInLane;

    Request(RunContext context, SendQueueModel sendQueue) {
        this.sendQueue = sendQueue;
        work = new SendRequest()
                .id(context.nextId())
                .signaled(context.chance(60))
                .solicited(context.chance(10))
                .fenced(context.chance(5));
    }

    Opcode opcode() {
        return Objects.requireNonNull(work.opcode());
    }

    CompletionOpcode completionOpcode() {
        return switch (opcode()) {
            case SEND_WITH_IMM, SEND_WITH_INVALIDATE -> CompletionOpcode.SEND;
            case RDMA_WRITE_WITH_IMM -> CompletionOpcode.RDMA_WRITE;
            default -> CompletionOpcode.valueOf(opcode().name());
        };
    }

    @Override
    public String toString() {
        return work + " of " + sendQueue + " (" + length + " bytes at offset " + offset
                + (work.isFenced() ? ", fenced" : "") + (work.isSignaled() ? "" : ", unsignaled")
                + (doom == null ? "" : ", meant to give " + doom) + ")";
    }
}
