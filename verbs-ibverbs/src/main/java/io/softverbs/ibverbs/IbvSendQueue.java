package io.softverbs.ibverbs;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.rules.Chains;
import io.softverbs.api.rules.Opcodes;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.SendWr;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The sends of a queue pair, in a ring of slots. A completion returns its own slot and all before it, except behind a
 * signaled request whose completion is still to come: siw lets a send or write overtake a read.
 */
final class IbvSendQueue extends WorkQueue {
    private final IbvQueuePair queuePair;
    private final SendChecks checks;
    private final SendEncoder encoder;
    private final MemorySegment postSend;
    private final int capacity;
    private int oldest;
    private int count;

    /** How many slots, from the oldest, lie at or before one whose completion has been polled. */
    private int covered;

    /** By slot, whether the request is sure to complete and has not. */
    private final boolean[] awaited;

    private final boolean signalsAll;

    IbvSendQueue(IbvQueuePair queuePair, IbvDomain domain, QueuePairConfig config, QueueSizes sizes) {
        super(queuePair, sizes.maxSendRequests(), SendEncoder.slotBytes(sizes));
        this.queuePair = queuePair;
        capacity = sizes.maxSendRequests();
        awaited = new boolean[capacity];
        signalsAll = config.has(QueuePairConfig.Flag.SIGNAL_ALL);
        checks = new SendChecks(device, queuePair, config, sizes);
        encoder = new SendEncoder(domain, config.type(), sizes, checks);
        postSend = device.context.operation(Context.POST_SEND);
    }

    private int slotAt(int position) {
        int slot = oldest + position;
        return slot < capacity ? slot : slot - capacity;
    }

    /**
     * Posts a chain with one call; with {@code wholeOrNothing} it returns false instead of filling the queue.
     *
     * @param windows the type of window that the calling verb binds
     */
    synchronized boolean post(SendRequest first, boolean wholeOrNothing, MemoryWindow.Type windows) {
        int length = first.next() == null ? 1 : Chains.length(first);
        int written = 0;
        SendRequest request = first;
        VerbsException refusal = null;
        try {
            try {
                checkState();
                if (wholeOrNothing && capacity - count < length) {
                    Chains.requireCapacity(owner, length, capacity);
                    return false;
                }
                for (; ; request = Objects.requireNonNull(request.next())) {
                    write(request, written, windows);
                    if (++written == length) {
                        break;
                    }
                }
            } catch (VerbsException e) {
                refusal = Chains.place(e, request, written, length);
            }
            if (written > 0) {
                handOver(first, written, length, windows);
            }
        } finally {
            encoder.releaseObjects();
        }
        if (refusal != null) {
            throw refusal;
        }
        return true;
    }

    private void checkState() {
        owner.requireOpen();
        if (queuePair.states.last().compareTo(QueuePairState.RTS) < 0) {
            // On iWARP the kernel moves a queue pair to RTS, so what was last seen of it may be out of date.
            checks.checkState(queuePair.states.state());
        }
    }

    private void write(SendRequest request, int index, MemoryWindow.Type windows) {
        if (count + index == capacity) {
            throw checks.full();
        }
        int slot = slotAt(count + index);
        long at = addressOf(slot);
        encoder.encode(request, slot, at, windows);
        ids[slot] = request.id();
        awaited[slot] = signalsAll || request.isSignaled();
        SendWr.WR_ID.set(at, adapterId(slot));
        SendWr.NEXT.set(at, 0);
        if (index > 0) {
            SendWr.NEXT.set(addressOf(slotAt(count + index - 1)), at);
        }
    }

    private void handOver(SendRequest first, int written, int length, MemoryWindow.Type windows) {
        long head = addressOf(slotAt(count));
        NativeMemory.putLong(badRequest, head);
        int errno = windows == MemoryWindow.Type.TYPE_1
                ? encoder.bindTypeOne(owner.pointer, head)
                : Downcalls.callDataPath(postSend, owner.pointer, head, badRequest);
        int taken = errno == 0 ? written : indexOfRefused(written);
        for (int i = 0; i < taken; i++) {
            encoder.onPosted(slotAt(count), addressOf(slotAt(count)));
            count++;
        }
        if (errno != 0) {
            throw refusalAt(errno, first, Math.min(taken, written - 1), length);
        }
    }

    /** A library whose doorbell failed names no request, and has queued them all. */
    private int indexOfRefused(int written) {
        int index = 0;
        while (index < written && addressOf(slotAt(count + index)) != NativeMemory.getLong(badRequest)) {
            index++;
        }
        return index;
    }

    private PostedSend posted(int slot) {
        return new PostedSend(queuePair, addressOf(slot));
    }

    /** Adapters disagree on the length and flags of a send's completion, so those come from the request. */
    @Override
    void describeSuccess(int slot, long entry, WorkCompletion completion) {
        long at = addressOf(slot);
        Opcode opcode = PostedSend.opcodeOf(at);
        completion.setDetails(
                Opcodes.completionOf(opcode),
                Opcodes.fetchesData(opcode)
                        ? PostedEntries.length(SendWr.SG_LIST.get(at), SendWr.NUM_SGE.getInt(at))
                        : 0,
                Opcodes.hasImmediate(opcode) ? WorkCompletion.FLAG_IMMEDIATE : 0,
                0,
                0,
                0);
    }

    @Override
    String explainFailure(int slot, CompletionStatus status) {
        return FailedRequests.ofSend(status, posted(slot));
    }

    @Override
    @Nullable
    String findFault(int slot) {
        return posted(slot).findFault();
    }

    @Override
    void onFailure(int slot) {
        encoder.onFailed(slot, addressOf(slot));
    }

    @Override
    void free(int slot) {
        int position = (slot >= oldest ? slot : slot + capacity) - oldest;
        if (position < count) {
            awaited[slot] = false;
            for (covered = Math.max(covered, position + 1); covered > 0 && !awaited[oldest]; covered--) {
                oldest = slotAt(1);
                count--;
            }
        }
    }

    @Override
    void clear() {
        count = 0;
        covered = 0;
    }

    @Override
    synchronized boolean isInUse() {
        return count > 0;
    }

    @Override
    synchronized String dump() {
        StringBuilder text = new StringBuilder("sends: " + count + " of " + capacity + " slots\n");
        for (int i = 0; i < count; i++) {
            text.append("  request " + ids[slotAt(i)] + ": " + posted(slotAt(i)) + "\n");
        }
        return text.toString();
    }
}
