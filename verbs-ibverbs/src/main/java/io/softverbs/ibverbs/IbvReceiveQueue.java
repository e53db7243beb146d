package io.softverbs.ibverbs;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.rules.Chains;
import io.softverbs.api.rules.ReceiveChecks;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Member;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.VerbsHeader.RecvWr;
import io.softverbs.ibverbs.abi.VerbsHeader.Sge;
import io.softverbs.ibverbs.abi.VerbsHeader.Wc;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;

/** The receives of a queue pair or a shared receive queue. Slots return in any order, since a shared queue's do. */
final class IbvReceiveQueue extends WorkQueue {
    // No message is longer, so a longer entry can be cut to this.
    private static final long LONGEST_ENTRY = 1L << 31;
    private static final int NONE = -1;
    private static final int IN_USE = -2;
    private static final int API_FLAGS = WorkCompletion.FLAG_IMMEDIATE | WorkCompletion.FLAG_INVALIDATED;

    private final IbvDomain domain;
    private final MemorySegment postFunction;
    private final int maxEntries;
    private int capacity;
    private int count;

    /** For a free slot the next free one, and for the others {@link #IN_USE}. Slots from {@link #fresh} on are free too. */
    private int[] links;

    private int firstFree = NONE;
    private int fresh;

    /** The sorted numbers of the UD queue pairs that it serves. */
    private int[] datagramQueuePairs = {};

    IbvReceiveQueue(IbvObject owner, IbvDomain domain, Member postFunction, int capacity, int maxEntries) {
        super(owner, capacity, RecvWr.STRUCT.size() + maxEntries * Sge.STRUCT.size());
        this.domain = domain;
        this.postFunction = device.context.operation(postFunction);
        this.capacity = capacity;
        this.maxEntries = maxEntries;
        links = new int[capacity];
    }

    synchronized int capacity() {
        return capacity;
    }

    synchronized int posted() {
        return count;
    }

    int maxEntries() {
        return maxEntries;
    }

    /** Says whether a queue pair's messages are datagrams from now on. */
    synchronized void setDatagrams(int queuePair, boolean datagrams) {
        datagramQueuePairs = IntStream.concat(IntStream.of(datagramQueuePairs), IntStream.of(queuePair))
                .filter(number -> datagrams || number != queuePair)
                .sorted()
                .toArray();
    }

    /** Takes the size that the adapter has given a shared queue. The caller holds the monitor. */
    void resize(int newCapacity) {
        growTo(newCapacity);
        links = Arrays.copyOf(links, ids.length);
        capacity = newCapacity;
    }

    /** Posts a chain with one call; with {@code wholeOrNothing} it returns false instead of filling the queue. */
    synchronized boolean post(ReceiveRequest first, boolean wholeOrNothing) {
        int length = first.next() == null ? 1 : Chains.length(first);
        int written = 0;
        long head = 0;
        ReceiveRequest request = first;
        VerbsException refusal = null;
        try {
            owner.requireOpen();
            if (owner instanceof IbvQueuePair queuePair && queuePair.states.last() == QueuePairState.RESET) {
                throw ReceiveChecks.inReset(owner);
            }
            if (wholeOrNothing && capacity - count < length) {
                Chains.requireCapacity(owner, length, capacity);
                return false;
            }
            for (long previous = 0; ; request = Objects.requireNonNull(request.next())) {
                long at = write(request);
                if (previous == 0) {
                    head = at;
                } else {
                    RecvWr.NEXT.set(previous, at);
                }
                previous = at;
                if (++written == length) {
                    break;
                }
            }
        } catch (VerbsException e) {
            refusal = Chains.place(e, request, written, length);
        }
        if (written > 0) {
            NativeMemory.putLong(badRequest, head);
            int errno = Downcalls.callDataPath(postFunction, owner.pointer, head, badRequest);
            if (errno != 0) {
                throw refusalAt(errno, first, written - takeBack(NativeMemory.getLong(badRequest), head), length);
            }
        }
        if (refusal != null) {
            throw refusal;
        }
        return true;
    }

    private long write(ReceiveRequest request) {
        if (count >= capacity) {
            throw ReceiveChecks.full(owner, capacity);
        }
        if (request.sgeCount() > maxEntries) {
            throw ReceiveChecks.tooManyEntries(owner, request, maxEntries);
        }
        int slot = firstFree == NONE ? fresh++ : firstFree;
        firstFree = firstFree == NONE ? NONE : links[slot];
        links[slot] = IN_USE;
        count++;
        ids[slot] = request.id();
        long at = addressOf(slot);
        RecvWr.WR_ID.set(at, adapterId(slot));
        RecvWr.NEXT.set(at, 0);
        RecvWr.SG_LIST.set(at, entriesOf(slot));
        RecvWr.NUM_SGE.set(at, putEntries(request, entriesOf(slot), LONGEST_ENTRY, device));
        return at;
    }

    /** Frees the slots of a chain from the refused request on, and returns their number. */
    private int takeBack(long refused, long head) {
        int freed = 0;
        for (long at = refused != 0 ? refused : head; at != 0; at = RecvWr.NEXT.get(at), freed++) {
            free((int) (RecvWr.WR_ID.get(at) - adapterId(0)));
        }
        return freed;
    }

    private long entriesOf(int slot) {
        return addressOf(slot) + RecvWr.STRUCT.size();
    }

    private PostedEntries entries(int slot) {
        return new PostedEntries(domain, entriesOf(slot), RecvWr.NUM_SGE.getInt(addressOf(slot)));
    }

    @Override
    void describeSuccess(int slot, long entry, WorkCompletion completion) {
        // Some adapters report a routing header on every type, though only a datagram's buffer starts with one.
        boolean datagram = Arrays.binarySearch(datagramQueuePairs, Wc.QP_NUM.getInt(entry)) >= 0;
        int flags = Wc.WC_FLAGS.getInt(entry) & (API_FLAGS | (datagram ? WorkCompletion.FLAG_GRH : 0));
        boolean fromWrite = Wc.OPCODE.get(entry) == CompletionOpcode.RECEIVE_RDMA_WITH_IMM.value();
        completion.setDetails(
                fromWrite ? CompletionOpcode.RECEIVE_RDMA_WITH_IMM : CompletionOpcode.RECEIVE,
                Wc.BYTE_LEN.get(entry),
                flags,
                (flags & WorkCompletion.FLAG_IMMEDIATE) != 0
                        ? Integer.reverseBytes(Wc.IMM_DATA.getInt(entry))
                        : Wc.INVALIDATED_RKEY.getInt(entry),
                Wc.SRC_QP.getInt(entry),
                Wc.SLID.getInt(entry));
    }

    @Override
    String explainFailure(int slot, CompletionStatus status) {
        return FailedRequests.ofReceive(status, entries(slot));
    }

    @Override
    void free(int slot) {
        if (links[slot] == IN_USE) {
            links[slot] = firstFree;
            firstFree = slot;
            count--;
        }
    }

    @Override
    void clear() {
        Arrays.fill(links, 0, fresh, NONE);
        firstFree = NONE;
        fresh = 0;
        count = 0;
    }

    @Override
    synchronized boolean isInUse() {
        return count > 0;
    }

    @Override
    synchronized String dump() {
        StringBuilder text = new StringBuilder("receives: " + count + " of " + capacity + " slots\n");
        for (int slot = 0; slot < fresh; slot++) {
            if (links[slot] == IN_USE) {
                text.append("  receive " + ids[slot] + ": " + entries(slot) + "\n");
            }
        }
        return text.toString();
    }
}
