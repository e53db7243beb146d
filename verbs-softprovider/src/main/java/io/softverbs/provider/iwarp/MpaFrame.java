package io.softverbs.provider.iwarp;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An MPA request or reply (RFC 5044, section 7.1.1), plain or enhanced (RFC 6581, section 6).
 *
 * @param depths the word that an enhanced frame puts before the private data (RFC 6581, section 9): the IRD in its
 *     upper half, the ORD in its lower half, and the flags of peer-to-peer mode
 */
public record MpaFrame(boolean isReply, int flags, int revision, int depths, byte[] privateData) {
    public static final int HEADER_BYTES = 20;
    static final int MAX_BODY_BYTES = 512;

    static final int MARKERS = 0x80;
    static final int CRC = 0x40;
    static final int REJECT = 0x20;
    static final int ENHANCED = 0x10;

    private static final String REQUEST_KEY = "MPA ID Req Frame";
    private static final String REPLY_KEY = "MPA ID Rep Frame";
    private static final int FLAGS = 16;
    private static final int REVISION = 17;
    private static final int BODY_LENGTH = 18;

    private static final int DEPTHS_BYTES = 4;
    private static final int PEER_TO_PEER = 0x8000_0000;
    private static final int IRD_SHIFT = 16;
    private static final int DEPTH_MASK = 0x3FFF;
    /** The depth of an end that leaves the depths to the applications. */
    private static final int UNSTATED = 0x3FFF;

    private static String key(boolean isReply) {
        return isReply ? REPLY_KEY : REQUEST_KEY;
    }

    /** Returns whether a whole frame has the key of a request. */
    public static boolean isRequest(byte[] frame) {
        return REQUEST_KEY.equals(new String(frame, 0, REQUEST_KEY.length(), StandardCharsets.US_ASCII));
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
        return isEnhanced(start.get(FLAGS), start.get(REVISION)) && body < DEPTHS_BYTES
                ? "it is marked as enhanced, but has no room for the read depths"
                : null;
    }

    /** Returns the length of the frame whose header the buffer holds. */
    public static int length(ByteBuffer header) {
        return HEADER_BYTES + header.getChar(BODY_LENGTH);
    }

    /** Reads a whole frame in which {@link #findFault} found none. */
    static MpaFrame decode(ByteBuffer bytes, boolean isReply) {
        int flags = Byte.toUnsignedInt(bytes.get(FLAGS));
        int revision = Byte.toUnsignedInt(bytes.get(REVISION));
        boolean enhanced = isEnhanced(flags, revision);
        return new MpaFrame(
                isReply,
                flags,
                revision,
                enhanced ? bytes.getInt(HEADER_BYTES) : depths(UNSTATED, UNSTATED, Set.of()),
                copy(bytes, HEADER_BYTES + (enhanced ? DEPTHS_BYTES : 0), length(bytes)));
    }

    private static byte[] copy(ByteBuffer source, int from, int to) {
        byte[] copy = new byte[to - from];
        source.get(from, copy);
        return copy;
    }

    /** Any ready-to-receive message sets peer-to-peer mode. */
    private static int depths(int ird, int ord, Set<ReadyMessage> readyMessages) {
        int word = (ird << IRD_SHIFT) | ord;
        for (ReadyMessage kind : readyMessages) {
            word |= PEER_TO_PEER | kind.flag;
        }
        return word;
    }

    ByteBuffer encode() {
        int body = (isEnhanced() ? DEPTHS_BYTES : 0) + privateData.length;
        ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + body)
                .put(key(isReply).getBytes(StandardCharsets.US_ASCII))
                .put((byte) flags)
                .put((byte) revision)
                .putChar((char) body);
        if (isEnhanced()) {
            bytes.putInt(depths);
        }
        return bytes.put(privateData).flip();
    }

    private static boolean isEnhanced(int flags, int revision) {
        return revision == 2 && (flags & ENHANCED) != 0;
    }

    private boolean isEnhanced() {
        return isEnhanced(flags, revision);
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    boolean isPeerToPeer() {
        return (depths & PEER_TO_PEER) != 0;
    }

    /** Returns the ready-to-receive messages that it lists, the preferred first; outside peer-to-peer mode, none. */
    Set<ReadyMessage> readyMessages() {
        Set<ReadyMessage> listed = EnumSet.allOf(ReadyMessage.class);
        listed.removeIf(kind -> !isPeerToPeer() || (depths & kind.flag) == 0);
        return listed;
    }

    int ird(int ifUnstated) {
        int ird = (depths >>> IRD_SHIFT) & DEPTH_MASK;
        return ird == UNSTATED ? ifUnstated : ird;
    }

    int ord(int ifUnstated) {
        int ord = depths & DEPTH_MASK;
        return ord == UNSTATED ? ifUnstated : ord;
    }

    /** Returns why this end cannot follow the frame, or null. */
    @Nullable
    String findUnsupported() {
        if (revision < 1 || revision > 2) {
            return "it uses MPA revision " + revision + ", and only 1 and 2 are supported";
        }
        return has(MARKERS) ? "it asks for MPA markers, which are not supported" : null;
    }

    /** Makes a request. In peer-to-peer mode it lists every message that it can send (RFC 6581, section 9.2). */
    static MpaFrame request(Mpa.Parameters own, MpaSettings settings) {
        Set<ReadyMessage> offered = settings.peerToPeer() ? EnumSet.allOf(ReadyMessage.class) : Set.of();
        return new MpaFrame(
                false,
                ENHANCED | (settings.wantsCrc() ? CRC : 0),
                2,
                depths(own.responderResources(), own.initiatorDepth(), offered),
                own.privateData());
    }

    /**
     * Makes the reply to this request, in the request's own revision and mode. By RFC 6581, section 9.1, its ORD is at
     * most the request's IRD, and a depth that the request leaves unstated stays so. By section 9.2 it lists each
     * offered ready-to-receive message that this end takes, and at least one.
     */
    MpaFrame reply(Mpa.Parameters own, int extraFlags) {
        int ird = ord(UNSTATED) == UNSTATED ? UNSTATED : own.responderResources();
        int ord = ird(UNSTATED) == UNSTATED ? UNSTATED : Math.min(own.initiatorDepth(), ird(0));
        Set<ReadyMessage> taken = readyMessages();
        if (isPeerToPeer() && taken.isEmpty()) {
            taken.add(ReadyMessage.WRITE);
        }
        // Intel's adapters refuse a reply that lists the Read and has no room for it. Section 9.1 allows an IRD of 1.
        if (ird == 0 && taken.equals(Set.of(ReadyMessage.READ))) {
            ird = 1;
        } else if (ird == 0) {
            taken.remove(ReadyMessage.READ);
        }
        int replyFlags = (flags & CRC) | (isEnhanced() ? ENHANCED : 0) | extraFlags;
        return new MpaFrame(true, replyFlags, revision == 1 ? 1 : 2, depths(ird, ord, taken), own.privateData());
    }
}
