package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.SendRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The model of UC and UD: a message may be lost, late or doubled, but never changed. Every write to a byte carries the
 * same value, so that their order does not matter.
 */
final class LossyDelivery extends DeliveryModel {
    private final byte[] initial;
    private final byte[] pattern;
    private final byte[] ifNoneIsLost;
    private final List<ReceivedMessage> sent = new ArrayList<>();
    private final Map<ReceivedMessage, Request> writes = new HashMap<>();
    private @Nullable ReceivedMessage latest;

    LossyDelivery(
            RunContext context,
            SendQueueModel sendQueue,
            ReceiveQueueModel receiveQueue,
            Consumer<SendRequest> destination) {
        super(context, sendQueue, receiveQueue, destination);
        initial = collect();
        pattern = context.noise(size);
        ifNoneIsLost = initial.clone();
    }

    @Override
    byte[] dataFor(RunContext context, int offset, int length) {
        return Arrays.copyOfRange(pattern, offset, offset + length);
    }

    @Override
    void onPosted(Request request) {
        sent.addAll(request.messages);
        if (request.stored != null) {
            System.arraycopy(request.stored, 0, ifNoneIsLost, request.offset, request.length);
            request.messages.forEach(message -> writes.put(message, request));
        }
    }

    @Override
    void onArrival(ReceivedMessage message) {
        require(sent.contains(message), this, " delivered ", message, ", which was never sent");
        latest = message;
        Request write = writes.get(message);
        if (write != null) {
            int end = write.offset + write.length;
            require(
                    Arrays.equals(collect(), write.offset, end, pattern, write.offset, end),
                    write,
                    " completed a receive without all its data");
        }
    }

    /** Returns whether the last message sent is the last that arrived. */
    boolean isUpToDate() {
        return sent.get(sent.size() - 1).equals(latest);
    }

    @Override
    void audit() {
        int wrong = firstOfNeither(collect(), initial, ifNoneIsLost);
        require(wrong < 0, "byte ", wrong, " of ", this, " has a value that no write carried");
    }

    /** Returns the first index at which the actual bytes equal neither choice, or -1. */
    static int firstOfNeither(byte[] actual, byte[] one, byte[] other) {
        for (int i = 0; i < actual.length; i++) {
            if (actual[i] != one[i] && actual[i] != other[i]) {
                return i;
            }
        }
        return -1;
    }
}
