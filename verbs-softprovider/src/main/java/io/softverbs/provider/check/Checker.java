package io.softverbs.provider.check;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Grh;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.WorkRing;
import io.softverbs.provider.ring.WqeOpcode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The buffer checker and late DMA. It follows each request from its post until the application has polled the completion
 * that frees its memory, and {@link WatchedMemory} watches that memory meanwhile.
 *
 * <p>Its own monitor guards everything in this package. Posts and polls therefore take the same locks of the device as
 * they do without it, and run the device at the same moments.
 */
@SuppressWarnings("ReferenceEquality") // queue pairs have identity
public final class Checker implements DeviceObserver {
    private final Hca hca;
    private final boolean check;
    private final boolean strict;
    private final Findings findings;
    private final AgreementCheck agreement;
    private final ConflictCheck conflicts;
    private final UndefinedFieldCheck undefinedFields;
    private final SendsAwaitingAnswer awaitingAnswer = new SendsAwaitingAnswer();
    private final WatchedMemory memory;
    private final @Nullable HeldSends heldSends;
    private final Map<WorkRing, Sends> sends = new HashMap<>();
    /** The receives that have not been polled, by ring and slot. */
    private final Map<WorkRing, Map<Integer, Posted>> receives = new HashMap<>();
    /** Unfinished requests that have lost a region. That is no mistake if the application closes their queue next. */
    private final Set<Posted> endangered = new LinkedHashSet<>();

    /** The requests of one send queue, oldest first. */
    private static final class Sends {
        final Deque<Posted> running = new ArrayDeque<>();
        final Deque<Posted> finished = new ArrayDeque<>();
        /** The ordinal of the latest fenced request. */
        int lastFence;

        Sends(int firstOrdinal) {
            lastFence = firstOrdinal;
        }
    }

    public Checker(Hca hca, DeviceOptions options, RefusalNotes notes) {
        this.hca = hca;
        check = options.hasCheck();
        strict = options.hasStrictCheck();
        findings = new Findings(hca, check, strict, this);
        agreement = new AgreementCheck(notes, findings);
        conflicts = new ConflictCheck(findings);
        undefinedFields = new UndefinedFieldCheck(findings, this);
        memory = new WatchedMemory(check, findings);
        heldSends = options.hasLateDma() ? new HeldSends(hca.engine(), this) : null;
    }

    @Override
    public synchronized List<String> takeReports() {
        reportEndangered();
        findings.log();
        undefinedFields.onReportsTaken();
        return findings.take();
    }

    @Override
    public synchronized void flushLog() {
        findings.log();
    }

    @Override
    public synchronized void onSendPosted(
            Qp qp, QueuePairConfig config, int ordinal, WqeOpcode operation, SendRequest request) {
        reportEndangered();
        if (heldSends != null) {
            heldSends.hold(qp);
        }
        // On these queues other requests release a send, and the application may supply its data until then.
        if (config.has(QueuePairConfig.Flag.CROSS_CHANNEL) || config.has(QueuePairConfig.Flag.MANAGED_SEND)) {
            return;
        }
        SendRing ring = qp.sendQueue.ring;
        Sends queue = sends.computeIfAbsent(ring, unused -> new Sends(ordinal));
        Posted posted = new Posted(ring, ordinal, operation.fetchesData, operation.opcode.name(), request.id(), qp);
        posted.post = check ? new Throwable() : null;
        posted.signaled = request.isSignaled() || config.has(QueuePairConfig.Flag.SIGNAL_ALL);
        queue.running.addLast(posted);
        if (request.isFenced()) {
            queue.lastFence = ordinal;
        }
        List<Range> ranges = memory.rangesOf(posted, request);
        if (!posted.incoming) {
            conflicts.checkFence(posted, ranges, request.isInline(), queue.lastFence);
            awaitingAnswer.add(posted);
        }
        if (!request.isInline()) {
            for (Range range : ranges) {
                if (posted.incoming) {
                    conflicts.checkOverlap(range, queue.lastFence);
                }
                memory.watch(range);
            }
        }
    }

    @Override
    public synchronized void onReceivePosted(Object owner, ReceiveRing ring, int slot, ReceiveRequest request) {
        reportEndangered();
        Posted posted = new Posted(ring, slot, true, "receive", request.id(), owner);
        receives.computeIfAbsent(ring, unused -> new HashMap<>()).put(slot, posted);
        posted.post = check ? new Throwable() : null;
        List<Range> ranges = memory.rangesOf(posted, request);
        // Receivers of datagrams often put every routing header in one place, which they never read.
        boolean headerApart = ranges.size() > 1 && ranges.get(0).length == Grh.BYTES;
        for (int i = 0; i < ranges.size(); i++) {
            if (i > 0 || !headerApart) {
                conflicts.checkOverlap(ranges.get(i), 0);
            }
            memory.watch(ranges.get(i));
        }
    }

    @Override
    public synchronized boolean mayFetch(Qp qp) {
        return heldSends == null || !heldSends.holds(qp);
    }

    @Override
    public synchronized void onDma(Span span, boolean write, boolean local) {
        if (write && !local) {
            awaitingAnswer.onArrival();
        }
        // With cross-channel requests the device itself may use the data before the application polls.
        memory.onDma(span, write, heldSends != null && local && !hca.hasCrossChannel());
    }

    @Override
    public synchronized void onDmaDone(Span span, int bytes, boolean write) {
        memory.onDmaDone();
    }

    @Override
    public synchronized void onFinished(Qp qp, WorkRing ring, int slot, CompletionStatus status, @Nullable Cq cq) {
        boolean isSend = ring instanceof SendRing;
        Posted posted = isSend ? finishSend(ring, slot) : findReceive(ring, slot);
        if (!isSend) {
            awaitingAnswer.onArrival();
        }
        if (posted == null) {
            return;
        }
        posted.finished = true;
        posted.finishedOn = qp;
        if (check && status != CompletionStatus.SUCCESS && cq != null) {
            undefinedFields.onFailed(posted);
        }
        memory.onDmaDone();
        posted.ranges.forEach(memory::verify);
        if (endangered.remove(posted) && status != CompletionStatus.WR_FLUSH_ERR) {
            findings.lostRegion(posted);
        }
        // In each of these cases the application may know without polling this completion that the memory is free.
        if (ring.freesWithoutPoll()
                || (cq == null ? !isSend : cq.ignoresOverrun())
                || hca.hasCrossChannel()
                || status != CompletionStatus.SUCCESS) {
            giveBack(ring, slot, false);
        } else {
            posted.ranges.forEach(memory::sum);
        }
    }

    private @Nullable Posted finishSend(WorkRing ring, int ordinal) {
        Sends queue = sends.get(ring);
        if (queue == null || queue.running.isEmpty() || queue.running.getFirst().slot != ordinal) {
            return null;
        }
        queue.finished.addLast(queue.running.removeFirst());
        return queue.finished.getLast();
    }

    private @Nullable Posted findReceive(WorkRing ring, int slot) {
        return receives.getOrDefault(ring, Map.of()).get(slot);
    }

    @Override
    public synchronized void onPolled(WorkRing ring, int slot, WorkCompletion completion) {
        reportEndangered();
        if (check && !completion.isSuccess()) {
            undefinedFields.onPolled(ring, slot, completion);
        }
        boolean followedReceive = findReceive(ring, slot) != null;
        giveBack(ring, slot, true);
        if (followedReceive) {
            freeAnswered(false);
        }
    }

    @Override
    public synchronized void onStateChanged(Qp qp, QueuePairState previous) {
        if (!check) {
            return;
        }
        agreement.onStateChanged(qp, previous);
        if (qp.state() == QueuePairState.RESET && !hca.isClosing()) {
            List<Posted> discarded = listDiscarded(qp, previous);
            if (!discarded.isEmpty()) {
                findings.discarded(qp, discarded);
            }
        }
    }

    /** Returns the requests whose outcome the application loses by resetting or closing a queue pair. */
    private List<Posted> listDiscarded(Qp qp, QueuePairState previous) {
        List<Posted> discarded = new ArrayList<>();
        boolean closing = !qp.isOpen();
        Sends queue = sends.get(qp.sendQueue.ring);
        if (queue != null) {
            queue.finished.stream().filter(posted -> posted.signaled).forEach(discarded::add);
            discarded.addAll(queue.running);
            // It is usual to close once the connection has ended or the peer has answered, with nothing more to learn.
            discarded.removeIf(posted -> closing
                    && (previous == QueuePairState.ERR || (!posted.incoming && !awaitingAnswer.isUnanswered(posted))));
        }
        boolean shared = qp.receiveQueue.isShared();
        if (shared || !closing) {
            receives.getOrDefault(qp.receiveQueue.ring, Map.of()).values().stream()
                    .filter(posted -> !shared || posted.finishedOn == qp)
                    .forEach(discarded::add);
        }
        return discarded;
    }

    @Override
    public synchronized void onPurged(WorkRing ring, int slot) {
        giveBack(ring, slot, false);
    }

    @Override
    public synchronized void onMemoryPolled() {
        freeAnswered(true);
    }

    /**
     * Frees the sends and writes after whose post something has arrived. That may be the peer's answer, which programs
     * rightly take as the sign that the request's buffer is free. A program that gets its answers from a completion queue
     * is still expected to poll the completions that it asked for, and so keeps its signaled requests.
     * Any heartbeat looks like an answer, so the strict checker frees nothing here.
     */
    private void freeAnswered(boolean signaledToo) {
        if (strict) {
            return;
        }
        awaitingAnswer.listAnswered(signaledToo).forEach(posted -> free(posted, true));
    }

    /** Frees the memory of the finished request in a slot and, in a send queue, that of the requests before it. */
    private void giveBack(WorkRing ring, int slot, boolean judge) {
        Sends queue = sends.get(ring);
        while (queue != null && !queue.finished.isEmpty() && queue.finished.getFirst().slot - slot <= 0) {
            free(queue.finished.removeFirst(), judge);
        }
        Map<Integer, Posted> slots = receives.get(ring);
        Posted receive = slots == null ? null : slots.remove(slot);
        if (receive != null) {
            free(receive, judge);
        }
    }

    /** Stops watching a request. With {@code judge} it first reports what the application has done to its memory. */
    private void free(Posted posted, boolean judge) {
        if (judge) {
            posted.ranges.forEach(memory::verify);
            findings.lostRegion(posted);
        }
        endangered.remove(posted);
        awaitingAnswer.remove(posted);
        posted.ranges.forEach(memory::unwatch);
        posted.ranges.clear();
    }

    @Override
    public synchronized void onEmptied(WorkRing ring) {
        Sends queue = sends.remove(ring);
        if (queue != null) {
            queue.finished.forEach(posted -> free(posted, false));
            queue.running.forEach(posted -> free(posted, false));
        }
        Map<Integer, Posted> slots = receives.remove(ring);
        if (slots != null) {
            slots.values().forEach(posted -> free(posted, false));
        }
    }

    @Override
    public synchronized void onRegistered(Region region) {
        noteLoss(memory.register(region), "given other memory");
    }

    @Override
    public synchronized void onDeregistering(Region region) {
        noteLoss(memory.deregister(region), "deregistered");
    }

    /** These ranges have lost their memory; {@code how} completes "the region was ...". */
    private void noteLoss(List<Range> lost, String how) {
        for (Range range : lost) {
            range.request.ranges.remove(range);
            range.request.lostRegion = range.region + " was " + how;
            if (!range.request.finished) {
                endangered.add(range.request);
            }
        }
    }

    private void reportEndangered() {
        endangered.forEach(findings::lostRegion);
        endangered.clear();
    }
}
