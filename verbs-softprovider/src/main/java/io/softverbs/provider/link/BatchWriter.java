package io.softverbs.provider.link;

import io.softverbs.provider.engine.MemoryRunner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes one device's packets to the ring of a target, and holds the right to write there until it flushes.
 *
 * <p>Small packets are gathered in memory of its own, and copied to the ring together. Written there one by one, each would
 * wait for a cache line that the reader's core holds.
 *
 * <p>A bulk transfer is cheaper to read on the core that wrote it, so its sender runs the target itself. Anything
 * less is left to the target's poller, whose core needs the bytes next.
 */
@SuppressWarnings("ReferenceEquality") // devices have identity
final class BatchWriter {

    static final int STAGING_BYTES = PacketRing.BATCH_BYTES + PacketRing.LARGE + PacketRing.CACHE_LINE;

    // A flush is part of a bulk transfer if the ring has no room, and the last packet had at least this length.
    private static final int BULK_PACKET_BYTES = 256;
    // So is a flush with at least this much in large packets.
    private static final int BULK_FLUSH_BYTES = 16 * 1024;

    private static final int MOST_UNREAD = PacketRing.CAPACITY - RecordHeader.BYTES;

    private final MemoryRunner runner;
    private final ByteBuffer staging;
    private final ByteBuffer stagedHeaders;

    // The target stays after a flush, since storing the same one again would cost the collector a fence.
    private @Nullable LoopInbox target;
    private boolean writing;
    private boolean targetHasWork;
    private boolean targetIsFull;

    private long start;
    private long end;
    private long firstHeader;
    private boolean staged;
    private int claimedLength;
    /** How much it has written in large packets since it last flushed. */
    private int largeBytes;

    /** Records are known to fit up to this position. */
    private long limit;

    BatchWriter(MemoryRunner runner, ByteBuffer staging) {
        this.runner = runner;
        this.staging = staging;
        stagedHeaders = staging.duplicate().order(ByteOrder.nativeOrder());
    }

    /** Returns whether a device is the target. It reads nothing of that device's, which another core may be using. */
    boolean isWritingTo(@Nullable LoopInbox destination) {
        return writing && destination == target;
    }

    /** Makes a device the target, or returns false if it has closed. */
    boolean start(LoopInbox destination) {
        if (isWritingTo(destination)) {
            return true;
        }
        flush();
        if (!destination.startWriting()) {
            return false;
        }
        if (target != destination) {
            target = destination;
        }
        writing = true;
        start = destination.ring.writePosition();
        end = start;
        limit = start;
        return true;
    }

    private PacketRing ring() {
        return Objects.requireNonNull(target).ring;
    }

    /** As {@link PacketRing#unread}, for all that has been written to the target. */
    int unread(int enough) {
        return ring().unread(end, enough);
    }

    /** Returns whether the target's ring takes a packet, and a header of 0 after it. */
    boolean fits(int length) {
        long next = PacketRing.next(end, length);
        if (next > limit && !Objects.requireNonNull(target).hasOverflow()) {
            limit = next + MOST_UNREAD - ring().unread(next, MOST_UNREAD);
        }
        return next <= limit;
    }

    /** As {@link PacketLink#roomForRun}. */
    int roomForRun(int headerBytes, int payloadBytes, int packets) {
        int longest = Math.min(RecordHeader.MAX_LENGTH, PacketRing.longestAt(end));
        int taken = Math.min(Math.min(packets, RecordHeader.MAX_COUNT), (longest - headerBytes) / payloadBytes);
        int length = headerBytes + taken * payloadBytes;
        return taken > 1 && length >= PacketRing.LARGE && fits(length) ? taken : 0;
    }

    /** Returns the buffer for a packet that fits, which belongs at {@link #claimedIndex}. */
    ByteBuffer claim(int length) {
        claimedLength = length;
        if (staged != (length < PacketRing.LARGE)) {
            publish();
            staged = !staged;
        }
        return staged ? staging : ring().packets;
    }

    int claimedIndex() {
        return staged ? (int) (end - start) + RecordHeader.BYTES : PacketRing.packetIndex(end, claimedLength);
    }

    /** Adds the claimed packet, with a header that lacks only its length. */
    void commit(long headerBits) {
        long header = headerBits | claimedLength;
        if (end == start) {
            firstHeader = header;
        } else if (staged) {
            stagedHeaders.putLong((int) (end - start), header);
        } else {
            ring().putHeader(end, header);
        }
        end = PacketRing.next(end, claimedLength);
        largeBytes += staged ? 0 : claimedLength;
        if ((end ^ start) >= PacketRing.BATCH_BYTES) {
            publish();
        }
    }

    /** Adds a copy of a packet that fits. */
    void append(long headerBits, ByteBuffer packet, int length) {
        claim(length).put(claimedIndex(), packet, 0, length);
        commit(headerBits);
    }

    /** Leaves a packet that does not fit with the target, or returns false if that has too many. */
    boolean appendOverflow(long headerBits, ByteBuffer packet, int length) {
        // Nothing may pass it by way of the ring.
        limit = end;
        targetHasWork = true;
        return Objects.requireNonNull(target)
                .addOverflow(new LoopInbox.Overflow(
                        headerBits, ByteBuffer.allocate(length).put(0, packet, 0, length)));
    }

    /** Notes that this device has joined the target's line for room. */
    void onTargetFull() {
        targetIsFull = true;
    }

    private void publish() {
        if (end == start) {
            return;
        }
        PacketRing ring = ring();
        if (staged) {
            int index = PacketRing.indexOf(start);
            int bytes = (int) (end - start);
            ring.packets.put(index + RecordHeader.BYTES, staging, RecordHeader.BYTES, bytes - RecordHeader.BYTES);
            int lines = (index % PacketRing.CACHE_LINE + bytes) / PacketRing.CACHE_LINE;
            firstHeader = RecordHeader.withCount(firstHeader, lines);
        }
        ring.publish(firstHeader, end);
        start = end;
        targetHasWork = true;
    }

    /** Publishes what was written, gives up the right to write, and sees to it that the target runs. */
    void flush() {
        if (!writing) {
            return;
        }
        LoopInbox written = Objects.requireNonNull(target);
        boolean bulk = (targetIsFull && claimedLength >= BULK_PACKET_BYTES) || largeBytes >= BULK_FLUSH_BYTES;
        if (bulk) {
            runner.replacePoller(written.poller);
        }
        publish();
        writing = false;
        largeBytes = 0;
        written.stopWriting();
        if (bulk) {
            runner.runNext(written.poller);
        } else if (targetIsFull || targetHasWork) {
            runner.onWorkFor(written.poller);
        }
        targetIsFull = false;
        targetHasWork = false;
    }
}
