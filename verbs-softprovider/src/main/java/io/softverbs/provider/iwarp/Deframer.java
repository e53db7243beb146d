package io.softverbs.provider.iwarp;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Finds the frames in a stream, however it is cut. It reads into the port's buffer and keeps only the start of an
 * unfinished frame. A large payload is placed as it arrives, and read straight into its region if it can be; with
 * CRCs nothing is placed before the whole frame has been checked.
 */
final class Deframer {
    static final int INBOX_BYTES = 256 * 1024 + Fpdu.MAX_BYTES;

    private static final int READS_PER_TURN = 32;
    private static final int SMALLEST_STREAMED_PAYLOAD = 2048;
    private static final int LARGE_PAYLOAD = 16 * 1024;
    // What to read beyond a large payload: enough to find the next header, and little of the next large payload.
    private static final int SHORT_WINDOW = 2048;
    private static final int FULL_WINDOW = INBOX_BYTES - Fpdu.MAX_BYTES;
    // The end of a payload waits for the end of its frame, and is then stored last and with release ordering.
    private static final int HELD_BACK = Long.BYTES;
    private static final byte[] NOTHING = {};

    private final IwarpTransport connection;
    private final DdpReceiver inbound;
    private final Fpdu header = new Fpdu();
    private byte[] carry = NOTHING;
    private int carried;
    // The bytes that the frame being streamed has yet to place, or 0 between frames.
    private int unplaced;
    private int window = FULL_WINDOW;

    Deframer(IwarpTransport connection, DdpReceiver inbound) {
        this.connection = connection;
        this.inbound = inbound;
    }

    boolean isWithinFrame() {
        return carried > 0 || unplaced > 0;
    }

    /** Takes in a bounded amount, and returns whether there was anything. */
    boolean read() {
        ByteBuffer inbox = connection.port.inbox();
        for (int round = 0; round < READS_PER_TURN; round++) {
            ByteBuffer view = unplaced >= SMALLEST_STREAMED_PAYLOAD ? inbound.view(unplaced - HELD_BACK) : null;
            int room = view != null ? SHORT_WINDOW : unplaced > 0 ? FULL_WINDOW : window;
            inbox.clear().put(carry, 0, carried).limit(carried + room);
            long count = view == null ? connection.wire.read(inbox) : readInto(view, inbox);
            if (count < 0) {
                connection.onEndOfStream();
                return true;
            }
            if (count == 0) {
                return round > 0;
            }
            boolean filled = !inbox.hasRemaining();
            if (filled && view == null) {
                window = FULL_WINDOW;
            }
            parse(inbox, inbox.position());
            if (!filled || !connection.isLive()) {
                break;
            }
        }
        return true;
    }

    private long readInto(ByteBuffer view, ByteBuffer inbox) {
        ByteBuffer[] targets = connection.port.readTargets;
        int room = view.remaining();
        targets[0] = view;
        targets[1] = inbox;
        long count = connection.wire.read(targets, 2);
        targets[0] = inbox;
        int placed = room - view.remaining();
        if (placed > 0) {
            unplaced -= placed;
            inbound.onPlaced(placed);
        }
        return count;
    }

    private void parse(ByteBuffer inbox, int end) {
        int at = 0;
        int used;
        do {
            used = unplaced > 0 ? continueFrame(inbox, at, end - at) : beginFrame(inbox, at, end - at);
            at += used;
        } while (used > 0 && connection.isLive());
        carried = connection.isLive() ? end - at : 0;
        if (carried > carry.length) {
            carry = new byte[Math.min(2 * carried, Fpdu.MAX_BYTES)];
        }
        inbox.get(at, carry, 0, carried);
    }

    /** Returns how many bytes it used: those of a whole frame, those of a header, or none. */
    private int beginFrame(ByteBuffer inbox, int at, int available) {
        if (available < Fpdu.UNTAGGED_HEADER_BYTES) {
            return 0;
        }
        header.decode(inbox, at);
        if (header.payloadLength < 0) {
            connection.refuse(
                    Cause.BAD_FRAMING,
                    null,
                    "a frame's length of " + (int) inbox.getChar(at) + " bytes is too short for its header");
            return 0;
        }
        int frameBytes = header.frameBytes();
        boolean whole = available >= frameBytes;
        CRC32C crc = connection.crc;
        if (whole && crc != null && !header.isIntact(inbox, at, crc)) {
            connection.refuse(Cause.BAD_CRC, null, "a frame of " + frameBytes + " bytes has a wrong CRC");
            return 0;
        }
        if (!inbound.isWellFormed(header)) {
            return 0;
        }
        if (header.payloadLength >= LARGE_PAYLOAD && crc == null) {
            window = SHORT_WINDOW;
        }
        if (whole) {
            inbound.onFrame(header, inbox, at + header.headerBytes());
            return frameBytes;
        }
        if (crc == null && header.payloadLength >= SMALLEST_STREAMED_PAYLOAD && inbound.begin(header)) {
            unplaced = header.payloadLength;
            return header.headerBytes();
        }
        return 0;
    }

    private int continueFrame(ByteBuffer inbox, int at, int available) {
        int rest = unplaced + header.trailerBytes();
        if (available >= rest) {
            int length = unplaced;
            unplaced = 0;
            inbound.finish(header, inbox, at, length);
            return rest;
        }
        int length = Math.min(available, unplaced - HELD_BACK);
        unplaced -= length;
        inbound.place(header, inbox, at, length, false);
        return length;
    }
}
