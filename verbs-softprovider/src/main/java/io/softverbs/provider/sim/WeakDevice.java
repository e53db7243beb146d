package io.softverbs.provider.sim;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.Ordering;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.Transport;
import io.softverbs.provider.memory.CheckedBytes;
import io.softverbs.provider.memory.DmaObserver;
import io.softverbs.provider.memory.Grant;
import io.softverbs.provider.memory.MemoryAccess;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Rights;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** What the queue pairs of one weakly ordered device share: its memory, its unit for atomics and the seed's choices. */
final class WeakDevice {
    private static final int LONGEST_DELAY_IN_ROUND_TRIPS = 10;
    private static final long SHORTEST_ROUND_TRIP_NANOS = 2_000;
    private static final int USUAL_ACK_TIMEOUT = 17;

    final Engine engine;
    final Medium medium;
    final SplittableRandom random;

    /** Takes the bytes of a packet on their way to a placement queue. */
    final ByteBuffer scratch = ByteBuffer.allocate(16 * 1024);

    /** The queues that have something to place, and the copies that are under way. */
    final Set<PlacementQueue> busy = new LinkedHashSet<>();

    final Set<LineReader> readers = new LinkedHashSet<>();

    /** The queue whose oldest entry is an atomic that has loaded and not yet stored. */
    @Nullable
    PlacementQueue inAtomic;

    private final Hca hca;
    private final Gid address;
    private final Ordering ordering;
    private final CheckedBytes memory;

    WeakDevice(Hca hca, Gid address, Medium medium, SplittableRandom random, Ordering ordering) {
        this.hca = hca;
        this.address = address;
        this.medium = medium;
        this.random = random;
        this.ordering = ordering;
        engine = hca.engine();
        memory = new CheckedBytes(hca.observer());
    }

    DmaObserver observer() {
        return hca.observer();
    }

    /** Returns a memory check that tells only this observer, since the device's own must see bytes when they move. */
    MemoryAccess checkFor(DmaObserver observer) {
        return new MemoryAccess(hca.keys(), observer);
    }

    boolean isRelaxed(Region region) {
        return ordering == Ordering.RELAXED || (region.rights() & Rights.RELAXED_ORDERING) != 0;
    }

    /** Returns by when a step that is queued now must be done. An answer can take two, and must beat the ACK timeout. */
    long deadlineFor(Qp qp) {
        QueuePairAttributes attributes = qp.attributes();
        int timeout = attributes.has(QueuePairAttributes.Field.TIMEOUT) ? attributes.timeout() : 0;
        long timeoutNanos = 4096L << (timeout == 0 ? USUAL_ACK_TIMEOUT : Math.min(timeout, USUAL_ACK_TIMEOUT + 4));
        long roundTrip = Math.max(SHORTEST_ROUND_TRIP_NANOS, roundTripOf(qp));
        return engine.now() + Math.min(LONGEST_DELAY_IN_ROUND_TRIPS * roundTrip, timeoutNanos / 8);
    }

    private long roundTripOf(Qp qp) {
        Transport transport = qp.transport();
        Gid peer = transport == null ? null : transport.peerAddress();
        return peer == null ? 2 * medium.delayNanos : medium.delay(address, peer) + medium.delay(peer, address);
    }

    boolean read(Line line, boolean local) {
        return memory.move(line.region(), line.offset(), line.bytes(), false, local);
    }

    boolean write(Line line, boolean local) {
        return memory.move(line.region(), line.offset(), line.bytes(), true, local);
    }

    /** Does the accesses that are queued for the region that a key names, or that its window is bound to. */
    void finishFor(int key) {
        Grant grant = hca.keys().find(key);
        Region region = grant == null ? null : grant.target();
        if (region == null) {
            return;
        }
        List.copyOf(busy).forEach(queue -> queue.finish(region));
        List.copyOf(readers).stream().filter(reader -> reader.reads(region)).forEach(LineReader::finish);
    }

    void failSoon(Qp qp, String reason) {
        engine.schedule(new Task() {
            @Override
            protected void run() {
                if (qp.isOpen() && qp.transport() != null && qp.state() != QueuePairState.RESET) {
                    qp.raise(AsyncEvent.Type.QP_ACCESS_ERR, reason);
                    qp.fail(reason);
                }
            }
        });
    }
}
