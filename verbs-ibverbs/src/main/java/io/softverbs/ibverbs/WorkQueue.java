package io.softverbs.ibverbs;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.WorkRequest;
import io.softverbs.api.rules.Chains;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.VerbsHeader.Sge;
import io.softverbs.ibverbs.abi.VerbsHeader.Wc;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a send queue and a receive queue share. Each request is written to a slot of C memory, from where the library
 * copies it, and stays there until its completion is polled, so that a failure can be explained. The monitor guards all.
 */
abstract class WorkQueue {

    final IbvObject owner;
    final IbvDevice device;

    /** Where the library stores the request that it refused. */
    final long badRequest;

    private final int slotBytes;
    private long slots;
    private long tag;
    private boolean released;

    /** The application's {@code wr_id} of each slot. */
    long[] ids;

    WorkQueue(IbvObject owner, int capacity, int slotBytes) {
        this.owner = owner;
        this.slotBytes = slotBytes;
        device = owner.device;
        ids = new long[capacity];
        slots = NativeMemory.allocate((long) capacity * slotBytes);
        badRequest = NativeMemory.allocate(Long.BYTES);
        tag = device.workQueues.add(this);
    }

    private static CompletionStatus statusOf(int code) {
        return Stream.of(CompletionStatus.values())
                .filter(status -> status.value() == code)
                .findFirst()
                .orElse(CompletionStatus.GENERAL_ERR);
    }

    final long addressOf(int slot) {
        return slots + (long) slot * slotBytes;
    }

    /** Returns the {@code wr_id} that the adapter gets for a slot. */
    final long adapterId(int slot) {
        return tag + slot;
    }

    /** Writes a request's entries, without the empty ones, which some adapters take for 2 GiB. Returns their number. */
    static int putEntries(WorkRequest<?> request, long list, long longest, IbvDevice device) {
        long most = Math.min(longest, device.port.longestEntry);
        int count = 0;
        for (int i = 0; i < request.sgeCount(); i++) {
            if (request.sgeLength(i) != 0) {
                long entry = list + (long) count++ * Sge.STRUCT.size();
                Sge.ADDR.set(entry, request.sgeAddress(i));
                Sge.LENGTH.set(entry, Math.min(request.sgeLength(i), most));
                Sge.LKEY.set(entry, request.sgeKey(i));
            }
        }
        if (count == 0 && device.transport() == TransportType.IWARP) {
            // siw takes no receive or read without an entry, but does take an empty one.
            Sge.ADDR.set(list, 0);
            Sge.LENGTH.set(list, 0);
            Sge.LKEY.set(list, 0);
            return 1;
        }
        return count;
    }

    /** Returns the library's refusal of the request at an index of a chain. */
    final VerbsException refusalAt(int errno, WorkRequest<?> first, int index, int length) {
        WorkRequest<?> request = first;
        for (int i = 0; i < index; i++) {
            request = Objects.requireNonNull(request.next());
        }
        // A library gives -1 if its doorbell fails, and keeping the errno of that would slow every post.
        VerbsException refusal = errno == -1
                ? new VerbsException(
                        Errno.EIO,
                        "the kernel was not told of it, most likely because " + owner + " has lost its connection")
                : SystemErrors.refusal(Math.abs(errno), "the adapter does not take it on " + owner);
        return Chains.place(refusal, request, index, length);
    }

    /** As {@link WorkQueueTable#complete}. */
    final synchronized boolean complete(long completedTag, int slot, long entry, WorkCompletion completion) {
        if (released || completedTag != tag || slot >= ids.length) {
            return false;
        }
        if (Wc.STATUS.get(entry) == CompletionStatus.SUCCESS.value()) {
            completion.setOutcome(ids[slot], Wc.QP_NUM.getInt(entry), CompletionStatus.SUCCESS, null, 0);
            describeSuccess(slot, entry, completion);
        } else {
            describeFailure(slot, entry, completion);
        }
        free(slot);
        return true;
    }

    private void describeFailure(int slot, long entry, WorkCompletion completion) {
        int code = Wc.STATUS.getInt(entry);
        int queuePair = Wc.QP_NUM.getInt(entry);
        CompletionStatus status = statusOf(code);
        int vendorError = Wc.VENDOR_ERR.getInt(entry);
        IbvQueuePair failed = device.queuePairs.get(queuePair);
        // rxe flushes even the request that failed, so the first one without a known cause is examined.
        String fault = status == CompletionStatus.WR_FLUSH_ERR && failed != null && failed.failure() == null
                ? findFault(slot)
                : null;
        if (failed != null && fault != null) {
            failed.noteFailure("in request " + ids[slot] + ", " + fault);
        }
        String explanation = (status == CompletionStatus.WR_FLUSH_ERR
                        ? FailedRequests.flushed(failed)
                        : explainFailure(slot, status))
                + (status.value() == code ? "" : " (ibv_wc_status " + code + ")")
                + (vendorError == 0 ? "" : " (vendor_err " + IbvObject.hex(vendorError) + ")");
        if (failed != null && status != CompletionStatus.WR_FLUSH_ERR) {
            failed.noteFailure("request " + ids[slot] + " failed with " + status + ": " + explanation);
        }
        onFailure(slot);
        completion.setOutcome(ids[slot], queuePair, status, explanation, 0);
        completion.setDetails(CompletionOpcode.SEND, 0, 0, 0, 0, 0);
        completion.setVendorError(vendorError);
    }

    abstract void describeSuccess(int slot, long entry, WorkCompletion completion);

    abstract String explainFailure(int slot, CompletionStatus status);

    /** Returns what is wrong with a request's own entries, or null. */
    @Nullable
    String findFault(int slot) {
        return null;
    }

    /** Undoes what posting a request took for granted. */
    void onFailure(int slot) {}

    /** Returns the slot of a polled completion, and those that it stands for. */
    abstract void free(int slot);

    /** Returns all slots. */
    abstract void clear();

    /** Returns whether any request holds a slot. */
    abstract boolean isInUse();

    /** Returns a line for each request that holds a slot. */
    abstract String dump();

    /** Returns once no post is under way. */
    final synchronized void awaitPost() {
        // Entering the monitor is the wait.
    }

    /** Forgets all requests, as the adapter does in RESET. The caller holds the device's lock. */
    final synchronized void reset() {
        device.workQueues.remove(tag);
        tag = device.workQueues.add(this);
        clear();
    }

    /** Makes room for that many slots, keeping those in use. */
    final void growTo(int capacity) {
        if (capacity > ids.length) {
            long larger = NativeMemory.allocate((long) capacity * slotBytes);
            NativeMemory.copy(slots, larger, (long) ids.length * slotBytes);
            NativeMemory.free(slots);
            slots = larger;
            ids = Arrays.copyOf(ids, capacity);
        }
    }

    /** Frees the slots, once the owner is closed. The caller holds the device's lock. */
    final synchronized void release() {
        released = true;
        device.workQueues.remove(tag);
        NativeMemory.free(slots);
        NativeMemory.free(badRequest);
    }
}
