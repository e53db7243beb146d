package io.softverbs.provider.iwarp;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * An MPA request or reply.
 *
 * @param irdField the IRD with its two flags, if the frame is enhanced
 * @param ordField the ORD with its two flags, likewise
 */
record MpaFrame(boolean isReply, int flags, int revision, int irdField, int ordField, byte[] privateData) {
    static final int HEADER_BYTES = 20;
    static final int MAX_BODY_BYTES = 512;

    static final int MARKERS = 0x80;
    static final int CRC = 0x40;
    static final int REJECT = 0x20;
    static final int ENHANCED = 0x10;

    // In the IRD field.
    static final int PEER_TO_PEER = 0x8000;
    static final int READY_BY_SEND = 0x4000;
    // In the ORD field.
    static final int READY_BY_WRITE = 0x8000;
    static final int READY_BY_READ = 0x4000;

    /** The mask of a depth; as a value, it leaves the depth to the other end. */
    private static final int DEPTH = 0x3FFF;

    private static final int DEPTH_BYTES = 4;
    private static final int FLAGS = 16;
    private static final int REVISION = 17;
    private static final int BODY_LENGTH = 18;

    private static String key(boolean isReply) {
        return isReply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
    }

    /** Returns why the bytes before the buffer's position cannot begin such a frame, or null if they can. */
    static @Nullable String findFault(ByteBuffer start, boolean isReply) {
        String key = key(isReply);
        int keyBytes = Math.min(start.position(), key.length());
        for (int i = 0; i < keyBytes; i++) {
            if (start.get(i) != key.charAt(i)) {
                return "it starts with the bytes " + HexFormat.of().formatHex(copy(start, 0, keyBytes))
                        + ", not with \"" + key + "\"";
            }
        }
        if (start.position() < HEADER_BYTES) {
            return null;
        }
        int body = start.getChar(BODY_LENGTH);
        if (body > MAX_BODY_BYTES) {
            return "it announces " + body + " bytes of private data, and the limit is " + MAX_BODY_BYTES;
        }
        return isEnhanced(start.get(FLAGS), start.get(REVISION)) && body < DEPTH_BYTES
                ? "it is marked as enhanced, but has no room for the read depths"
                : null;
    }

    /** Returns the length of the frame whose header the buffer holds. */
    static int length(ByteBuffer header) {
        return HEADER_BYTES + header.getChar(BODY_LENGTH);
    }

    /** Reads a whole frame in which {@link #findFault} found none. */
    static MpaFrame decode(ByteBuffer bytes, boolean isReply) {
        int flags = bytes.get(FLAGS) & 0xFF;
        int revision = bytes.get(REVISION) & 0xFF;
        boolean enhanced = isEnhanced(flags, revision);
        return new MpaFrame(
                isReply,
                flags,
                revision,
                enhanced ? bytes.getChar(HEADER_BYTES) : DEPTH,
                enhanced ? bytes.getChar(HEADER_BYTES + Character.BYTES) : DEPTH,
                copy(bytes, HEADER_BYTES + (enhanced ? DEPTH_BYTES : 0), length(bytes)));
    }

    private static byte[] copy(ByteBuffer source, int from, int to) {
        byte[] copy = new byte[to - from];
        source.get(from, copy);
        return copy;
    }

    ByteBuffer encode() {
        int body = (isEnhanced() ? DEPTH_BYTES : 0) + privateData.length;
        ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + body)
                .put(key(isReply).getBytes(StandardCharsets.US_ASCII))
                .put((byte) flags)
                .put((byte) revision)
                .putChar((char) body);
        if (isEnhanced()) {
            bytes.putChar((char) irdField).putChar((char) ordField);
        }
        return bytes.put(privateData).flip();
    }

    private static boolean isEnhanced(int flags, int revision) {
        return revision == 2 && (flags & ENHANCED) != 0;
    }

    boolean isEnhanced() {
        return isEnhanced(flags, revision);
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    boolean isPeerToPeer() {
        return (irdField & PEER_TO_PEER) != 0;
    }

    /** Returns the opcode of the ready-to-receive message that this reply picks, or -1 if there is to be none. */
    int readyOpcode() {
        if (!isPeerToPeer()) {
            return -1;
        }
        if ((ordField & READY_BY_WRITE) != 0) {
            return Fpdu.WRITE;
        }
        return (ordField & READY_BY_READ) != 0 ? Fpdu.READ_REQUEST : Fpdu.SEND;
    }

    int ird(int ifUnstated) {
        return (irdField & DEPTH) == DEPTH ? ifUnstated : irdField & DEPTH;
    }

    int ord(int ifUnstated) {
        return (ordField & DEPTH) == DEPTH ? ifUnstated : ordField & DEPTH;
    }

    /** Returns why this end cannot follow the frame, or null. */
    @Nullable
    String findUnsupported() {
        if (revision < 1 || revision > 2) {
            return "it uses MPA revision " + revision + ", and only 1 and 2 are supported";
        }
        return has(MARKERS) ? "it asks for MPA markers, which are not supported" : null;
    }

    /** Makes a request, in peer-to-peer mode so that either end may send first. */
    static MpaFrame request(Mpa.Terms terms, boolean crc) {
        return new MpaFrame(
                false,
                ENHANCED | (crc ? CRC : 0),
                2,
                terms.responderResources() | PEER_TO_PEER,
                terms.initiatorDepth() | READY_BY_WRITE,
                terms.privateData());
    }

    /** Makes the reply to this request, in the request's own revision and mode. */
    MpaFrame reply(Mpa.Terms terms, int extraFlags) {
        int ird = terms.responderResources();
        int ord = Math.min(terms.initiatorDepth(), ird(terms.initiatorDepth()));
        if (isPeerToPeer()) {
            ird |= PEER_TO_PEER;
            int taggedKinds = ordField & (READY_BY_WRITE | READY_BY_READ);
            if (taggedKinds == 0 && (irdField & READY_BY_SEND) != 0) {
                ird |= READY_BY_SEND;
            } else {
                ord |= taggedKinds == READY_BY_READ ? READY_BY_READ : READY_BY_WRITE;
            }
        }
        int replyFlags = (flags & CRC) | (isEnhanced() ? ENHANCED : 0) | extraFlags;
        return new MpaFrame(true, replyFlags, revision == 1 ? 1 : 2, ird, ord, terms.privateData());
    }
}
