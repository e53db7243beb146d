package io.softverbs.provider.sim;

import io.softverbs.provider.engine.Task;
import io.softverbs.provider.hca.AtomicUpdate;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.WeakOrder;
import io.softverbs.provider.memory.DmaObserver;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.RemoteRange;
import io.softverbs.provider.memory.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs a peer's READ or atomic once all that its queue pair accepted before is placed. Later requests do not wait for a
 * READ, and so can overtake it. As an observer it has the transport send the sampled bytes, not the memory's.
 */
@SuppressWarnings("ReferenceEquality") // regions have identity
final class LateAnswer implements WeakOrder.Answer, DmaObserver {
    private final WeakDevice device;
    private final Qp qp;
    private final PlacementQueue placements;
    private final List<LineReader> samples;
    private final Task responder;
    private final RemoteRange range;

    /** Counts the requests, so that one that the transport has dropped does not answer a later one. */
    private int request;

    private boolean ready = true;
    private boolean reads;
    private @Nullable LineReader sample;
    private @Nullable Region region;
    private long offset;

    LateAnswer(WeakDevice device, Qp qp, PlacementQueue placements, List<LineReader> samples, Task responder) {
        this.device = device;
        this.qp = qp;
        this.placements = placements;
        this.samples = samples;
        this.responder = responder;
        range = new RemoteRange(device.checkFor(this), qp.counters, qp);
    }

    @Override
    public RemoteRange range() {
        return range;
    }

    @Override
    public void clear() {
        request++;
        ready = true;
        reads = false;
        sample = null;
        region = null;
    }

    @Override
    public boolean isReady() {
        return ready;
    }

    private Region begin() {
        ready = false;
        Region target = range.span().region();
        offset = range.span().regionOffset();
        region = target;
        return target;
    }

    private void answer(int number) {
        if (number == request) {
            ready = true;
            device.engine.schedule(responder);
        }
    }

    @Override
    public void startRead() {
        int number = request;
        int length = range.length() <= LineReader.MAX_BYTES ? (int) range.length() : 0;
        Region source = range.length() == 0 ? null : begin();
        LineReader reader = new LineReader(device, length, false, () -> {
            samples.removeIf(LineReader::isDone);
            answer(number);
        });
        if (source != null) {
            reader.add(source, offset, length);
        }
        ready = false;
        reads = true;
        sample = reader;
        placements.addBarrier(source, () -> {
            samples.add(reader);
            reader.begin(device.deadlineFor(qp));
        });
    }

    @Override
    public void startAtomic(AtomicUpdate update) {
        int number = request;
        Region target = begin();
        range.count(Long.BYTES, false);
        range.count(Long.BYTES, true);
        placements.addAtomic(target, offset, update, original -> {
            if (number == request) {
                range.setOriginal(original);
            }
            answer(number);
        });
    }

    /** The requester may keep some packets of the first answer, so a line that two packets share stays as it was. */
    @Override
    public void sampleAgain(int mtu) {
        if (sample != null
                && sample.hasCopy()
                && region != null
                && range.locate(0, sample.copy.capacity(), false)
                && isSampled(range.span())) {
            Line.split(region, offset, sample.copy, line -> {
                if ((line.offset() - offset) / mtu == (line.end() - 1 - offset) / mtu) {
                    device.read(line, false);
                }
            });
        }
    }

    /** Returns whether a span lies in the sample. It may not, if the region has been registered anew. */
    private boolean isSampled(Span span) {
        long within = span.regionOffset() - offset;
        return sample != null
                && sample.hasCopy()
                && span.region() == region
                && within >= 0
                && within + span.length() <= sample.copy.capacity();
    }

    @Override
    public void onDma(Span span, boolean write, boolean local) {
        if (sample != null && isSampled(span)) {
            span.redirect(sample.copy, (int) (span.regionOffset() - offset), span.length());
        } else if (reads) {
            device.observer().onDma(span, false, false);
        }
    }

    @Override
    public void onDmaDone(Span span, int bytes, boolean write) {
        if (reads && !isSampled(span)) {
            device.observer().onDmaDone(span, bytes, false);
        }
    }
}
