package io.softverbs.provider.check;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkRequest;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.QueueMonitor;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.WqeOpcode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Follows each request from its post until the application has polled the completion that frees its memory. It sums
 * that memory, to see whether anyone but the device changes it; with late DMA it also holds back what the device does.
 * Guarded by the engine's lock, which posts and polls take for its sake.
 */
@SuppressWarnings("ReferenceEquality") // queues, rings and requests have identity
public final class Checker implements QueueMonitor {
    private final Hca hca;
    private final boolean sums;
    private final @Nullable HeldSends heldSends;
    private final Findings findings;
    private final byte[] scratch = new byte[8192];
    private final Map<Region, WatchedRegion> regions = new HashMap<>();
    private final Map<Qp, Sends> sends = new HashMap<>();
    private final Map<ReceiveRing, Map<Integer, Posted>> receives = new HashMap<>();
    private final Map<Cq, Deque<Posted>> unpolled = new LinkedHashMap<>();

    /** Unfinished requests that have lost a region. That is harmless if their queue closes before all else. */
    private final Set<Posted> endangered = new LinkedHashSet<>();

    /** Sends and writes, each with the count of {@link #arrivals} when it was posted. */
    private final Map<Posted, Long> unanswered = new LinkedHashMap<>();

    private long arrivals;
    private long serial;

    /** The requests of one send queue, oldest first. */
    private static final class Sends {
        final Deque<Posted> running = new ArrayDeque<>();
        final Deque<Posted> finished = new ArrayDeque<>();
        int lastFence;

        Sends(int firstOrdinal) {
            lastFence = firstOrdinal;
        }
    }

    private Checker(Hca hca, boolean check, boolean lateDma) {
        this.hca = hca;
        sums = check;
        heldSends = lateDma ? new HeldSends(hca.engine()) : null;
        findings = new Findings(hca.log(), check);
    }

    /** Creates the checker of a device that has no objects yet. */
    public static void install(Hca hca, boolean check, boolean lateDma) {
        Checker checker = new Checker(hca, check, lateDma);
        hca.setMonitor(checker);
    }

    /** Returns the reports since the last call. */
    public List<String> takeReports() {
        reportEndangered();
        return findings.take();
    }

    /** A request has just been written to a send ring. */
    public void onSend(Qp qp, QueuePairConfig config, WqeOpcode operation, SendRequest request) {
        reportEndangered();
        if (heldSends != null) {
            heldSends.hold(qp);
        }
        // On these queues other requests release a send, and its data may lawfully be supplied until then.
        if (config.has(QueuePairConfig.Flag.CROSS_CHANNEL) || config.has(QueuePairConfig.Flag.MANAGED_SEND)) {
            return;
        }
        SendRing ring = qp.sendQueue.ring;
        int ordinal = ring.postedRequests() - 1;
        Sends queue = sends.computeIfAbsent(qp, unused -> new Sends(ordinal));
        Posted posted = new Posted(ring, ordinal, operation.fetchesData, operation.opcode.name(), request.id(), qp);
        queue.running.addLast(posted);
        if (request.isFenced()) {
            queue.lastFence = ordinal;
        }
        List<Range> ranges = rangesOf(posted, request);
        if (!posted.incoming) {
            checkFence(posted, ranges, request.isInline(), queue.lastFence);
        }
        if (!request.isInline()) {
            ranges.forEach(this::watch);
        }
        if (!posted.incoming) {
            posted.signaled = request.isSignaled() || config.has(QueuePairConfig.Flag.SIGNAL_ALL);
            unanswered.put(posted, arrivals);
        }
    }

    private void checkFence(Posted sender, List<Range> ranges, boolean inline, int lastFence) {
        for (Range range : ranges) {
            for (Range source : range.region.incoming.overlapping(range.offset, range.length, WatchedRegion.ALL)) {
                if (source.request.ring == sender.ring && (inline || source.request.slot - lastFence >= 0)) {
                    findings.unfenced(sender, inline, source);
                    return;
                }
            }
        }
    }

    /** A request has just been written to a slot of a receive ring. */
    public void onReceive(Object queue, ReceiveRing ring, int slot, ReceiveRequest request) {
        reportEndangered();
        Posted posted = new Posted(ring, slot, true, "receive", request.id(), queue);
        receives.computeIfAbsent(ring, unused -> new HashMap<>()).put(slot, posted);
        rangesOf(posted, request).forEach(this::watch);
    }

    /** Leaves out entries that name no registered memory, which the device itself refuses. */
    private List<Range> rangesOf(Posted posted, WorkRequest<?> request) {
        List<Range> ranges = new ArrayList<>(request.sgeCount());
        for (int i = 0; i < request.sgeCount(); i++) {
            Object source = request.sgeSource(i);
            Region region = source == null || source instanceof MemoryRegion
                    ? hca.keys().findRegion(request.sgeKey(i))
                    : null;
            long length = request.sgeLength(i);
            if (region != null && length > 0 && region.contains(request.sgeAddress(i), length)) {
                WatchedRegion watched = regions.computeIfAbsent(region, unused -> new WatchedRegion(region, scratch));
                ranges.add(new Range(posted, watched, request.sgeAddress(i) - region.address(), length, ++serial));
            }
        }
        return ranges;
    }

    private void watch(Range range) {
        range.request.ranges.add(range);
        (range.request.incoming ? range.region.incoming : range.region.outgoing).add(range);
        sum(range);
    }

    private void sum(Range range) {
        if (sums) {
            range.checksum = range.region.checksum(range);
            range.region.summed.add(range);
        }
    }

    /** Compares a range with its checksum, if it has one, and drops that. */
    private void verify(Range range) {
        if (range.region.summed.remove(range) && range.region.checksum(range) != range.checksum) {
            findings.changed(range);
        }
    }

    @Override
    public void onDma(Span span, boolean write, boolean local) {
        long offset = span.regionOffset();
        int length = span.length();
        arrivals += write && !local ? 1 : 0;
        WatchedRegion watched = regions.get(span.region());
        if (watched == null) {
            return;
        }
        if (heldSends != null && write && local && isExpected(watched, offset, length)) {
            watched.holdWrite(span);
            return;
        }
        // The device always sees its own earlier writes.
        releaseWrites(watched, offset, length);
        if (write) {
            beforeWrite(watched, offset, length);
        }
    }

    /** Returns whether some request will release a write, once the application has polled its completion. */
    private boolean isExpected(WatchedRegion region, long offset, int length) {
        return !hca.hasCrossChannel()
                && !region.incoming.overlapping(offset, length, 1).isEmpty();
    }

    private void releaseWrites(WatchedRegion region, long offset, long length) {
        region.releaseWrites(offset, length, (start, count) -> beforeWrite(region, start, count));
    }

    private void beforeWrite(WatchedRegion region, long offset, long length) {
        region.summed.overlapping(offset, length, WatchedRegion.ALL).forEach(this::verify);
    }

    @Override
    public void onSendFinished(Qp qp, int ordinal, CompletionStatus status, @Nullable Cq cq) {
        Sends queue = sends.get(qp);
        if (queue == null || queue.running.isEmpty() || queue.running.getFirst().slot != ordinal) {
            return;
        }
        Posted posted = queue.running.removeFirst();
        queue.finished.addLast(posted);
        finish(qp, posted, status, cq, qp.sendQueue.freesWithoutPoll());
    }

    @Override
    public void onReceiveFinished(Qp qp, ReceiveRing ring, int slot, CompletionStatus status, @Nullable Cq cq) {
        Map<Integer, Posted> slots = receives.get(ring);
        Posted posted = slots == null ? null : slots.remove(slot);
        arrivals++;
        if (posted != null) {
            finish(qp, posted, status, cq, cq == null || qp.receiveQueue.freesWithoutPoll());
        }
    }

    private void finish(Qp qp, Posted posted, CompletionStatus status, @Nullable Cq cq, boolean neverPolled) {
        posted.finishedOn = qp;
        posted.ranges.forEach(this::verify);
        if (endangered.remove(posted) && status != CompletionStatus.WR_FLUSH_ERR) {
            findings.lostRegion(posted);
        }
        // In each of these cases the application may know without polling this completion that the memory is free.
        if (neverPolled
                || (cq != null && cq.ignoresOverrun())
                || hca.hasCrossChannel()
                || status != CompletionStatus.SUCCESS) {
            giveBack(posted, false);
            return;
        }
        posted.ranges.forEach(this::sum);
        if (cq != null) {
            posted.completionIndex = cq.ring.produced();
            unpolled.computeIfAbsent(cq, unused -> new ArrayDeque<>()).addLast(posted);
        }
    }

    /** The application has just polled that many completions. */
    public void onPoll(Cq cq, int count) {
        reportEndangered();
        Deque<Posted> queue = unpolled.get(cq);
        // The count matters too: closing a queue pair removes its CQEs, which moves older ones to later places.
        for (int left = count;
                left > 0
                        && queue != null
                        && !queue.isEmpty()
                        && queue.getFirst().completionIndex - cq.ring.consumed() < 0;
                left--) {
            Posted posted = queue.removeFirst();
            giveBack(posted, true);
            if (posted.ring instanceof ReceiveRing) {
                freeAnswered(false);
            }
        }
    }

    /** The application has polled memory, as it does when the peer answers with a write. */
    public void onMemoryPoll() {
        freeAnswered(true);
    }

    /**
     * What has arrived since a request was posted may be its answer, which programs rightly take as the sign that its
     * buffer is free. One that polls for its answers, though, can be held to polling for what it has signaled.
     */
    private void freeAnswered(boolean signaledToo) {
        List<Posted> answered = new ArrayList<>(0);
        for (Map.Entry<Posted, Long> entry : unanswered.entrySet()) {
            if (entry.getValue() == arrivals) {
                break;
            }
            if (signaledToo || !entry.getKey().signaled) {
                answered.add(entry.getKey());
            }
        }
        answered.forEach(posted -> free(posted, true));
    }

    /** Frees a finished request's memory and, in a send queue, that of the requests before it. */
    private void giveBack(Posted last, boolean polled) {
        Qp qp = Objects.requireNonNull(last.finishedOn);
        Sends queue = last.ring == qp.sendQueue.ring ? sends.get(qp) : null;
        if (queue == null) {
            free(last, polled);
            return;
        }
        while (!queue.finished.isEmpty() && queue.finished.getFirst().slot - last.slot <= 0) {
            free(queue.finished.removeFirst(), polled);
        }
    }

    private void free(Posted posted, boolean judge) {
        if (judge) {
            posted.ranges.forEach(this::verify);
            findings.lostRegion(posted);
        }
        endangered.remove(posted);
        unanswered.remove(posted);
        for (Range range : posted.ranges) {
            range.region.summed.remove(range);
            range.region.outgoing.remove(range);
            if (range.region.incoming.remove(range)) {
                releaseWrites(range.region, range.offset, range.length);
            }
        }
        posted.ranges.clear();
    }

    @Override
    public void onReset(Qp qp) {
        Sends queue = sends.remove(qp);
        if (queue != null) {
            queue.finished.forEach(posted -> free(posted, false));
            queue.running.forEach(posted -> free(posted, false));
        }
        forgetUnpolled(posted -> posted.finishedOn == qp);
        if (!qp.receiveQueue.isShared()) {
            onClosed(qp.receiveQueue.ring);
        }
    }

    /** A receive ring has lost its requests. */
    public void onClosed(ReceiveRing ring) {
        Map<Integer, Posted> slots = receives.remove(ring);
        if (slots != null) {
            slots.values().forEach(posted -> free(posted, false));
            forgetUnpolled(posted -> posted.ring == ring);
        }
    }

    private void forgetUnpolled(Predicate<Posted> gone) {
        for (Deque<Posted> queue : unpolled.values()) {
            queue.stream().filter(gone).forEach(posted -> free(posted, false));
            queue.removeIf(gone);
        }
        unpolled.values().removeIf(Deque::isEmpty);
    }

    /** A region has lost its memory; {@code how} completes "the region was ...". */
    public void onRegionGone(Region region, String how) {
        WatchedRegion watched = regions.remove(region);
        if (watched == null) {
            return;
        }
        releaseWrites(watched, 0, watched.length());
        for (RangeSet ranges : List.of(watched.outgoing, watched.incoming)) {
            for (Range range : ranges.overlapping(0, watched.length(), WatchedRegion.ALL)) {
                watched.summed.remove(range);
                range.request.ranges.remove(range);
                range.request.lostRegion = watched + " was " + how;
                if (range.request.finishedOn == null) {
                    endangered.add(range.request);
                }
            }
        }
    }

    private void reportEndangered() {
        endangered.forEach(findings::lostRegion);
        endangered.clear();
    }
}
