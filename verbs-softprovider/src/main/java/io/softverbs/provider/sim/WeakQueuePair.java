package io.softverbs.provider.sim;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Payload;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.WeakOrder;
import io.softverbs.provider.memory.DmaObserver;
import io.softverbs.provider.memory.MemoryAccess;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.SendRing;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Weak ordering for one queue pair: it reads the sources of its requests late, and queues what its peer writes. */
final class WeakQueuePair implements WeakOrder {
    private final WeakDevice device;
    private final Qp qp;
    private final PlacementQueue placements;
    private final MemoryAccess writes;
    private final MemoryAccess receives;

    /** The copies that READs of the peer are waiting for. */
    private final List<LineReader> samples = new ArrayList<>();

    /** Reads the source of the next request. */
    private @Nullable LineReader source;

    private boolean awaitsSource;

    // Requests that were posted together share one deadline, or a long queue would take ten round trips for each.
    private int batchEnd;
    private long batchDeadline;

    WeakQueuePair(WeakDevice device, Qp qp) {
        this.device = device;
        this.qp = qp;
        placements = new PlacementQueue(device, qp);
        writes = device.checkFor(new Intake(false));
        receives = device.checkFor(new Intake(true));
    }

    /** Turns the transport's writes away from memory, and into the placement queue. */
    private final class Intake implements DmaObserver {
        private final boolean isReceive;

        Intake(boolean isReceive) {
            this.isReceive = isReceive;
        }

        @Override
        public void onDma(Span span, boolean write, boolean local) {
            span.redirect(device.scratch, 0, Math.min(span.length(), device.scratch.capacity()));
        }

        @Override
        public void onDmaDone(Span span, int bytes, boolean write) {
            ByteBuffer copy = ByteBuffer.allocate(bytes).put(0, device.scratch, 0, bytes);
            // A receive's buffer is undefined until it completes, and UC may fill one twice, so its lines keep their
            // order.
            boolean relaxed = !isReceive && device.isRelaxed(span.region());
            placements.addBytes(span.region(), span.regionOffset(), copy, relaxed, isReceive);
            placements.proceed();
        }
    }

    @Override
    public MemoryAccess writes() {
        return writes;
    }

    @Override
    public MemoryAccess receives() {
        return receives;
    }

    @Override
    public void onMessageEnd() {
        placements.endMessage();
    }

    @Override
    public void afterPlacement(Runnable publish) {
        placements.addBarrier(null, publish);
    }

    @Override
    public Answer newAnswer(Task responder) {
        return new LateAnswer(device, qp, placements, samples, responder);
    }

    /** Returns whether the source of the next message has been read, and then gives the message that copy. */
    boolean hasSource(Message message, int ordinal) {
        LineReader reader = source;
        if (reader == null) {
            if (ordinal - batchEnd >= 0 || message.isFenced()) {
                batchEnd = SendRing.requestsIn(qp.sendQueue.ring.doorbell());
                batchDeadline = device.deadlineFor(qp);
            }
            reader = readerOf(message);
            source = reader;
            reader.begin(batchDeadline);
        }
        awaitsSource = !reader.isDone();
        if (awaitsSource) {
            return false;
        }
        source = null;
        if (reader.hasCopy() && reader.copy.capacity() == message.length()) {
            message.payload().useCopy(reader.copy);
            qp.counters.add(Counter.DMA_READS, message.payload().size());
            qp.counters.add(Counter.DMA_READ_BYTES, message.length());
        }
        return true;
    }

    private void onSourceRead() {
        if (awaitsSource) {
            awaitsSource = false;
            qp.wake();
        }
    }

    /** A message that is not copied, or whose entries are at fault, is only delayed. */
    private LineReader readerOf(Message message) {
        Payload payload = message.payload();
        boolean copies = message.sendsItsEntries() && message.length() <= LineReader.MAX_BYTES && payload.isReadable();
        int length = copies ? (int) message.length() : 0;
        LineReader reader = new LineReader(device, length, true, this::onSourceRead);
        Span span = payload.span();
        for (int done = 0; done < length && payload.locate(done, length - done, false); done += span.length()) {
            reader.add(span.region(), span.regionOffset(), span.length());
        }
        return reader;
    }

    @Override
    public void finish() {
        placements.finish(null);
        List.copyOf(samples).forEach(LineReader::finish);
        dropSource();
    }

    /** The request that it was for has been flushed. */
    void dropSource() {
        if (source != null) {
            source.cancel();
            source = null;
        }
    }
}
