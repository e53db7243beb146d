package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.Ordering;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The model of RC, XRC and DC: requests run once each and in order, up to the point where the connection breaks. */
final class ReliableDelivery extends DeliveryModel {
    /** Null unless the receiver can bind one, as on RC. */
    @Nullable
    WindowModel window;

    private final byte[] initial;
    private final byte[] predicted;
    private final List<Request> history = new ArrayList<>();
    private final List<ReceivedMessage> messages = new ArrayList<>();
    private int delivered;
    private int provenToHaveRun;

    /** The requests before this one are known to be in memory, because a read or an atomic behind them has completed. */
    private int provenToBePlaced;

    ReliableDelivery(
            RunContext context,
            SendQueueModel sendQueue,
            ReceiveQueueModel receiveQueue,
            Consumer<SendRequest> destination) {
        super(context, sendQueue, receiveQueue, destination);
        initial = collect();
        predicted = initial.clone();
    }

    /** Returns what a request that is posted now will find. */
    byte[] predict(int offset, int length) {
        return Arrays.copyOfRange(predicted, offset, offset + length);
    }

    @Override
    byte[] dataFor(RunContext context, int offset, int length) {
        byte[] data = context.noise(length);
        // Relaxed writes land in any order, so those that may be on their way together must agree where they overlap.
        for (Request earlier : racingWrites(context)) {
            int from = Math.max(offset, earlier.offset);
            int to = Math.min(offset + length, earlier.offset + earlier.length);
            if (from < to) {
                System.arraycopy(predicted, from, data, from - offset, to - from);
            }
        }
        return data;
    }

    /** Returns the requests that a write which is posted now may overtake. */
    List<Request> racingWrites(RunContext context) {
        return context.ordering != Ordering.RELAXED
                ? List.of()
                : history.subList(provenToBePlaced, history.size()).stream()
                        .filter(request -> request.stored != null)
                        .toList();
    }

    @Override
    void onPosted(Request request) {
        request.placeInLane = history.size();
        history.add(request);
        messages.addAll(request.messages);
        apply(request, predicted);
    }

    private static void apply(Request request, byte[] memory) {
        if (request.stored != null) {
            System.arraycopy(request.stored, 0, memory, request.offset, request.length);
        }
    }

    /** Notes that this request, and so all before it, has run at the destination. */
    void onProof(Request request) {
        provenToHaveRun = request.placeInLane + 1;
        provenToBePlaced = request.sink != null ? request.placeInLane : provenToBePlaced;
    }

    @Override
    void onArrival(ReceivedMessage message) {
        require(delivered < messages.size(), this, " delivered ", message, " after all its ", delivered, " messages");
        ReceivedMessage next = messages.get(delivered++);
        require(message.equals(next), this, " delivered ", message, " as message ", delivered, ", which is ", next);
        if (window != null && message.flags() == WorkCompletion.FLAG_INVALIDATED) {
            window.onRevoked();
        }
    }

    /** Looks for a number of whole requests that, with part of one more, explains both the memory and the messages. */
    @Override
    void audit() {
        byte[] actual = collect();
        byte[] memory = initial.clone();
        int sent = 0;
        for (int whole = 0; whole < history.size(); whole++) {
            Request next = history.get(whole);
            boolean messagesFit = delivered == sent || (delivered > sent && delivered < sent + next.messages.size());
            if (whole >= provenToHaveRun && messagesFit && isPartlyApplied(next, memory, actual)) {
                return;
            }
            apply(next, memory);
            sent += next.messages.size();
        }
        require(
                delivered == sent && Arrays.equals(memory, actual),
                "no prefix of the ",
                history.size(),
                " requests of ",
                this,
                " explains its memory and its ",
                delivered,
                " of ",
                sent,
                " messages, though ",
                provenToHaveRun,
                " are known to have run; the memory first differs from the result of all at offset ",
                Arrays.mismatch(memory, actual));
    }

    private static boolean isPartlyApplied(Request request, byte[] before, byte[] actual) {
        byte[] after = before.clone();
        apply(request, after);
        return LossyDelivery.firstOfNeither(actual, before, after) < 0;
    }
}
