package io.softverbs.provider.iwarp;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Finds the frames in a stream, however TCP has cut it (RFC 5044, section 5.2). It reads into the port's buffer and
 * keeps only the start of an unfinished frame. A large payload is placed as it arrives, and read straight into its
 * region if it can be; with CRCs nothing is placed before the whole frame has been checked.
 */
final class Deframer {
    static final int READ_BUFFER_BYTES = 256 * 1024 + Fpdu.MAX_BYTES;

    private static final int READS_PER_TURN = 32;
    private static final int SMALLEST_STREAMED_PAYLOAD = 2048;
    private static final int LARGE_PAYLOAD = 16 * 1024;
    // What to read beyond a large payload: enough to find the next header, and little of the next large payload.
    private static final int SHORT_READ = 2048;
    private static final int FULL_READ = READ_BUFFER_BYTES - Fpdu.MAX_BYTES;
    // The end of a payload waits for the end of its frame, and is then stored last and with release ordering.
    private static final int HELD_BACK = Long.BYTES;
    private static final byte[] NOTHING = {};

    private final IwarpTransport transport;
    private final DdpReceiver receiver;
    private final Fpdu header = new Fpdu();
    private byte[] partialFrame = NOTHING;
    private int partialBytes;
    // The bytes that the frame being streamed has yet to place, or 0 between frames.
    private int unplaced;
    private int readSize = FULL_READ;

    Deframer(IwarpTransport transport, DdpReceiver receiver) {
        this.transport = transport;
        this.receiver = receiver;
    }

    boolean isWithinFrame() {
        return partialBytes > 0 || unplaced > 0;
    }

    /** Takes in a bounded amount, and returns whether there was anything. */
    boolean read() {
        ByteBuffer readBuffer = transport.port.readBuffer();
        for (int round = 0; round < READS_PER_TURN; round++) {
            ByteBuffer view = unplaced >= SMALLEST_STREAMED_PAYLOAD ? receiver.view(unplaced - HELD_BACK) : null;
            int room = view != null ? SHORT_READ : unplaced > 0 ? FULL_READ : readSize;
            readBuffer.clear().put(partialFrame, 0, partialBytes).limit(partialBytes + room);
            long count = view == null ? transport.stream.read(readBuffer) : readInto(view, readBuffer);
            if (count < 0) {
                transport.onEndOfStream();
                return true;
            }
            if (count == 0) {
                return round > 0;
            }
            boolean filled = !readBuffer.hasRemaining();
            if (filled && view == null) {
                readSize = FULL_READ;
            }
            parse(readBuffer, readBuffer.position());
            if (!filled || !transport.isLive()) {
                break;
            }
        }
        return true;
    }

    private long readInto(ByteBuffer view, ByteBuffer readBuffer) {
        ByteBuffer[] targets = transport.port.readTargets;
        int room = view.remaining();
        targets[0] = view;
        targets[1] = readBuffer;
        long count = transport.stream.read(targets, 2);
        targets[0] = readBuffer;
        int placed = room - view.remaining();
        if (placed > 0) {
            unplaced -= placed;
            receiver.onPlaced(placed);
        }
        return count;
    }

    private void parse(ByteBuffer readBuffer, int end) {
        int at = 0;
        int used;
        do {
            used = unplaced > 0 ? continueFrame(readBuffer, at, end - at) : beginFrame(readBuffer, at, end - at);
            at += used;
        } while (used > 0 && transport.isLive());
        partialBytes = transport.isLive() ? end - at : 0;
        if (partialBytes > partialFrame.length) {
            partialFrame = new byte[Math.min(2 * partialBytes, Fpdu.MAX_BYTES)];
        }
        readBuffer.get(at, partialFrame, 0, partialBytes);
    }

    /** Returns how many bytes it used: those of a whole frame, those of a header, or none. */
    private int beginFrame(ByteBuffer readBuffer, int at, int available) {
        if (available < Fpdu.UNTAGGED_HEADER_BYTES) {
            return 0;
        }
        header.decode(readBuffer, at);
        transport.beforeFrame(header);
        if (!transport.isLive()) {
            return 0;
        }
        if (header.payloadLength < 0) {
            transport.refuse(
                    TerminateCause.BAD_FRAMING,
                    null,
                    "a frame's length of " + (int) readBuffer.getChar(at) + " bytes is too short for its header");
            return 0;
        }
        int frameBytes = header.frameBytes();
        boolean whole = available >= frameBytes;
        CRC32C crc = transport.crc;
        if (whole && crc != null && !header.isIntact(readBuffer, at, crc)) {
            transport.refuse(TerminateCause.BAD_CRC, null, "a frame of " + frameBytes + " bytes has a wrong CRC");
            return 0;
        }
        if (!receiver.isWellFormed(header)) {
            return 0;
        }
        if (header.payloadLength >= LARGE_PAYLOAD && crc == null) {
            readSize = SHORT_READ;
        }
        if (whole) {
            receiver.onFrame(header, readBuffer, at + header.headerBytes());
            return frameBytes;
        }
        if (crc == null && header.payloadLength >= SMALLEST_STREAMED_PAYLOAD && receiver.begin(header)) {
            unplaced = header.payloadLength;
            return header.headerBytes();
        }
        return 0;
    }

    private int continueFrame(ByteBuffer readBuffer, int at, int available) {
        int rest = unplaced + header.trailerBytes();
        if (available >= rest) {
            int length = unplaced;
            unplaced = 0;
            receiver.finish(header, readBuffer, at, length);
            return rest;
        }
        int length = Math.min(available, unplaced - HELD_BACK);
        unplaced -= length;
        receiver.place(header, readBuffer, at, length, false);
        return length;
    }
}
