package io.softverbs.provider.iwarp;

import io.softverbs.provider.memory.DmaRange;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The frames of one write to a socket. Headers and small payloads are copied into one buffer; a large payload is
 * written from its region. A port has one batch, which holds no region's bytes once {@link #send} has returned.
 */
final class FrameBatch {
    private static final int STAGING_BYTES = 256 * 1024 + Fpdu.MAX_BYTES;
    private static final int MAX_FRAMES = 1024;
    private static final int MAX_VIEWS = 32;
    private static final int MAX_BYTES = 1024 * 1024;
    // Below this a copy costs less than another entry in the system call.
    private static final int SMALLEST_VIEW = 8192;
    private static final int MANY_FRAMES = 32;
    private static final int SMALL_FRAME_BYTES = 256;

    /** For the frame that is being added. */
    final Fpdu header = new Fpdu();

    private final int maxFrameBytes;
    private final ByteBuffer staging = ByteBuffer.allocateDirect(STAGING_BYTES);
    // Parts of the staging buffer at even indexes, and views of regions between them.
    private final ByteBuffer[] pieces = new ByteBuffer[2 * MAX_VIEWS + 1];
    // Entry i is for the point after i frames: its index in the batch's bytes, and the position of the source.
    private final int[] ends = new int[MAX_FRAMES + 1];
    private final int[] messages = new int[MAX_FRAMES + 1];
    private final long[] offsets = new long[MAX_FRAMES + 1];
    private @Nullable CRC32C crc;
    private int frames;
    private int views;
    private int bytes;
    private int pieceStart;
    private int staged;

    FrameBatch(int maxFrameBytes) {
        this.maxFrameBytes = maxFrameBytes;
        for (int i = 0; i < pieces.length; i++) {
            pieces[i] = i % 2 == 0 ? staging.duplicate() : staging;
        }
    }

    /**
     * Gathers frames from a source, writes them, and leaves the source after the last frame that the socket began.
     *
     * @param yields whether to stop at the end of a message that had begun, so that another source gets a turn
     * @return how many frames that was
     */
    int send(FrameSource source, FrameStream stream, @Nullable CRC32C newCrc, boolean yields) {
        crc = newCrc;
        frames = 0;
        views = 0;
        bytes = 0;
        pieceStart = 0;
        staged = 0;
        mark(source);
        boolean stopsAtBoundary = yields && source.isWithinMessage();
        while (hasRoom() && !(stopsAtBoundary && !source.isWithinMessage()) && source.addFrame(this)) {
            frames++;
            mark(source);
        }
        if (frames == 0) {
            return 0;
        }
        endPiece();
        int written = (int) stream.write(pieces, 2 * views + 1, bytes);
        int begun = frames;
        if (written == bytes) {
            source.onAllSent();
        } else {
            begun = rewind(source, stream, written);
        }
        for (int i = 0; i < views; i++) {
            pieces[2 * i + 1] = staging;
        }
        return begun;
    }

    boolean isEmpty() {
        return frames == 0;
    }

    /** Returns whether the last write was part of a stream of small messages. */
    boolean hasManySmallFrames() {
        return frames >= MANY_FRAMES && bytes <= frames * SMALL_FRAME_BYTES;
    }

    private boolean hasRoom() {
        return frames < MAX_FRAMES
                && views < MAX_VIEWS
                && bytes < MAX_BYTES
                && staged <= STAGING_BYTES - Fpdu.MAX_BYTES;
    }

    private void mark(FrameSource source) {
        ends[frames] = bytes;
        messages[frames] = source.next();
        offsets[frames] = source.offset();
    }

    private void endPiece() {
        pieces[2 * views].limit(staged).position(pieceStart);
        pieceStart = staged;
    }

    /**
     * Moves the source back to the first frame of which the socket took nothing, has the stream keep the rest of the
     * frame before that, and returns how many frames have begun.
     */
    private int rewind(FrameSource source, FrameStream stream, int written) {
        int found = Arrays.binarySearch(ends, 0, frames + 1, written);
        int begun = found >= 0 ? found : -found - 1;
        source.onSentBefore(messages[found >= 0 ? begun : begun - 1]);
        source.moveTo(messages[begun], offsets[begun]);
        int rest = ends[begun] - written;
        for (int i = 0; rest > 0; i++) {
            int length = Math.min(rest, pieces[i].remaining());
            stream.keep(pieces[i], length);
            rest -= length;
        }
        return begun;
    }

    /** Makes {@link #header} the next segment of a message that has this many bytes left. */
    void cutSegment(long remaining) {
        header.cut(remaining, maxFrameBytes);
    }

    /** Adds {@link #header} with its fixed body. */
    void add() {
        int at = header.encode(staging, staged);
        header.encodeBody(staging, at);
        seal(at + header.payloadLength);
    }

    /** Adds {@link #header} with its payload from an offset, or returns false if the memory check refuses that. */
    boolean add(DmaRange payload, long offset) {
        int length = header.payloadLength;
        int at = header.encode(staging, staged);
        // A CRC must cover the bytes that are sent, so it needs a copy that the application cannot change.
        if (length >= SMALLEST_VIEW
                && crc == null
                && payload.locate(offset, length, false)
                && payload.span().length() == length) {
            ByteBuffer view = payload.span().view(views);
            if (view != null) {
                payload.count(length, false);
                staged = at;
                endPiece();
                pieces[2 * views++ + 1] = view;
                seal(at);
                return true;
            }
        }
        if (!payload.read(offset, staging, at, length)) {
            return false;
        }
        seal(at + length);
        return true;
    }

    private void seal(int payloadEnd) {
        staged = header.seal(staging, payloadEnd, crc);
        bytes += header.frameBytes();
    }
}
