package io.softverbs.provider.iwarp;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The headers of one frame: its MPA length, its DDP header, and the body of an RDMAP message that has a fixed one. It
 * is reused from frame to frame.
 */
final class Fpdu {
    static final int WRITE = 0;
    static final int READ_REQUEST = 1;
    static final int READ_RESPONSE = 2;
    static final int SEND = 3;
    static final int SEND_INVALIDATE = 4;
    static final int SEND_SOLICITED = 5;
    static final int SEND_SOLICITED_INVALIDATE = 6;
    static final int TERMINATE = 7;
    static final int IMMEDIATE = 8;
    static final int IMMEDIATE_SOLICITED = 9;
    static final int ATOMIC_REQUEST = 10;
    static final int ATOMIC_RESPONSE = 11;

    static final int FETCH_ADD = 0;
    static final int COMPARE_SWAP = 2;

    static final int QUEUES = 4;
    static final int VERSION = 1;
    static final int LENGTH_BYTES = 2;
    static final int TAGGED_HEADER_BYTES = 16;
    static final int UNTAGGED_HEADER_BYTES = 20;
    static final int CRC_BYTES = 4;

    /** The most whole cache lines that keep a segment within MPA's 64,768 bytes. */
    static final int MAX_SENT_PAYLOAD = 64_704;

    /** The longest frame that the length field can describe. */
    static final int MAX_BYTES = 65_544;

    private static final int TAGGED = 0x80;
    private static final int LAST = 0x40;
    private static final String[] NAMES = {
        "Write",
        "Read Request",
        "Read Response",
        "Send",
        "Send with Invalidate",
        "Send with SE",
        "Send with SE and Invalidate",
        "Terminate",
        "Immediate Data",
        "Immediate Data with SE",
        "Atomic Request",
        "Atomic Response"
    };

    int opcode;
    boolean tagged;
    boolean last;
    int ddpVersion;
    int rdmapVersion;
    /** The STag of a tagged segment, or the one that a Send invalidates. */
    int key;
    /** The address of a tagged segment, or the offset of an untagged one in its message. */
    long offset;

    int queue;
    int sequence;
    /** The bytes after the DDP header; negative if the length field does not even cover that. */
    int payloadLength;

    // The bodies. A Read Request has a sink and a source; an atomic's target is its source.
    int sinkKey;
    long sinkAddress;
    long readLength;
    int sourceKey;
    long sourceAddress;
    int atomicOperation;
    int requestId;
    /** What an atomic adds or swaps in, what it found, or the immediate data. */
    long value;

    long valueMask;
    long compare;
    long compareMask;

    static boolean isTagged(int opcode) {
        return opcode == WRITE || opcode == READ_RESPONSE;
    }

    /** Returns whether the payload of such a message goes to the application's memory. */
    static boolean carriesData(int opcode) {
        return opcode < TERMINATE && opcode != READ_REQUEST;
    }

    static int queueOf(int opcode) {
        return switch (opcode) {
            case READ_REQUEST, ATOMIC_REQUEST -> 1;
            case TERMINATE -> 2;
            case ATOMIC_RESPONSE -> 3;
            default -> 0;
        };
    }

    /** Returns the length of a message's fixed body, or 0 if it has none. */
    static int bodyBytes(int opcode) {
        return switch (opcode) {
            case READ_REQUEST -> 28;
            case IMMEDIATE, IMMEDIATE_SOLICITED -> 8;
            case ATOMIC_REQUEST -> 52;
            case ATOMIC_RESPONSE -> 12;
            default -> 0;
        };
    }

    /** Starts a message of one segment, which has the body of its opcode. */
    Fpdu start(int newOpcode, int newSequence) {
        opcode = newOpcode;
        tagged = isTagged(newOpcode);
        last = true;
        ddpVersion = VERSION;
        rdmapVersion = VERSION;
        key = 0;
        offset = 0;
        queue = queueOf(newOpcode);
        sequence = newSequence;
        payloadLength = bodyBytes(newOpcode);
        return this;
    }

    /** Makes it the next segment of a message that has this many bytes left. */
    void takeFrom(long remaining) {
        last = remaining <= MAX_SENT_PAYLOAD;
        payloadLength = (int) Math.min(remaining, MAX_SENT_PAYLOAD);
    }

    int headerBytes() {
        return tagged ? TAGGED_HEADER_BYTES : UNTAGGED_HEADER_BYTES;
    }

    /** Returns the length of the padding and the CRC field. */
    int trailerBytes() {
        return (-payloadLength & 3) + CRC_BYTES;
    }

    int frameBytes() {
        return headerBytes() + payloadLength + trailerBytes();
    }

    /** Reads the header. No frame is shorter than {@link #UNTAGGED_HEADER_BYTES}, so wait for that many. */
    void decode(ByteBuffer buffer, int at) {
        int word = buffer.getInt(at);
        tagged = (word >>> 8 & TAGGED) != 0;
        last = (word >>> 8 & LAST) != 0;
        ddpVersion = word >>> 8 & 3;
        rdmapVersion = word >>> 6 & 3;
        opcode = word & 0x0F;
        payloadLength = (word >>> 16) + LENGTH_BYTES - headerBytes();
        key = buffer.getInt(at + 4);
        if (tagged) {
            offset = buffer.getLong(at + 8);
        } else {
            queue = buffer.getInt(at + 8);
            sequence = buffer.getInt(at + 12);
            offset = Integer.toUnsignedLong(buffer.getInt(at + 16));
        }
    }

    /** Writes the header, and returns where the payload goes. */
    int encode(ByteBuffer buffer, int at) {
        int control = (tagged ? TAGGED : 0) | (last ? LAST : 0) | ddpVersion;
        int length = headerBytes() - LENGTH_BYTES + payloadLength;
        buffer.putInt(at, length << 16 | control << 8 | rdmapVersion << 6 | opcode)
                .putInt(at + 4, key);
        if (tagged) {
            buffer.putLong(at + 8, offset);
        } else {
            buffer.putInt(at + 8, queue).putInt(at + 12, sequence).putInt(at + 16, (int) offset);
        }
        return at + headerBytes();
    }

    void decodeBody(ByteBuffer buffer, int at) {
        switch (opcode) {
            case READ_REQUEST -> {
                sinkKey = buffer.getInt(at);
                sinkAddress = buffer.getLong(at + 4);
                readLength = Integer.toUnsignedLong(buffer.getInt(at + 12));
                sourceKey = buffer.getInt(at + 16);
                sourceAddress = buffer.getLong(at + 20);
            }
            case ATOMIC_REQUEST -> {
                atomicOperation = buffer.getInt(at) & 0x0F;
                requestId = buffer.getInt(at + 4);
                sourceKey = buffer.getInt(at + 8);
                sourceAddress = buffer.getLong(at + 12);
                value = buffer.getLong(at + 20);
                valueMask = buffer.getLong(at + 28);
                compare = buffer.getLong(at + 36);
                compareMask = buffer.getLong(at + 44);
            }
            case ATOMIC_RESPONSE -> {
                requestId = buffer.getInt(at);
                value = buffer.getLong(at + 4);
            }
            case IMMEDIATE, IMMEDIATE_SOLICITED -> value = buffer.getLong(at);
            default -> {}
        }
    }

    void encodeBody(ByteBuffer buffer, int at) {
        switch (opcode) {
            case READ_REQUEST ->
                buffer.putInt(at, sinkKey)
                        .putLong(at + 4, sinkAddress)
                        .putInt(at + 12, (int) readLength)
                        .putInt(at + 16, sourceKey)
                        .putLong(at + 20, sourceAddress);
            case ATOMIC_REQUEST ->
                buffer.putInt(at, atomicOperation)
                        .putInt(at + 4, requestId)
                        .putInt(at + 8, sourceKey)
                        .putLong(at + 12, sourceAddress)
                        .putLong(at + 20, value)
                        .putLong(at + 28, valueMask)
                        .putLong(at + 36, compare)
                        .putLong(at + 44, compareMask);
            case ATOMIC_RESPONSE -> buffer.putInt(at, requestId).putLong(at + 4, value);
            case IMMEDIATE, IMMEDIATE_SOLICITED -> buffer.putLong(at, value);
            default -> {}
        }
    }

    /** Writes the trailer after the payload, and returns where the frame ends. With a CRC the frame must be whole. */
    int seal(ByteBuffer buffer, int payloadEnd, @Nullable CRC32C crc) {
        int field = payloadEnd + trailerBytes() - CRC_BYTES;
        buffer.putInt(payloadEnd, 0);
        buffer.putInt(
                field, crc == null ? 0 : checksum(buffer, payloadEnd - payloadLength - headerBytes(), field, crc));
        return field + CRC_BYTES;
    }

    /** Returns whether the whole frame at this index has the right CRC. */
    boolean isIntact(ByteBuffer buffer, int at, CRC32C crc) {
        int field = at + frameBytes() - CRC_BYTES;
        return buffer.getInt(field) == checksum(buffer, at, field, crc);
    }

    private static int checksum(ByteBuffer buffer, int from, int to, CRC32C crc) {
        int limit = buffer.limit();
        crc.reset();
        crc.update(buffer.limit(to).position(from));
        buffer.limit(limit);
        return Integer.reverseBytes((int) crc.getValue());
    }

    /** Returns the whole frame in a buffer of its own, for the rare messages that are not gathered. */
    ByteBuffer toFrame(byte[] payload, @Nullable CRC32C crc) {
        payloadLength = payload.length;
        ByteBuffer frame = ByteBuffer.allocate(frameBytes());
        int at = encode(frame, 0);
        seal(frame.put(at, payload), at + payload.length, crc);
        return frame.clear();
    }

    String name() {
        return opcode < NAMES.length ? NAMES[opcode] : "message with opcode " + opcode;
    }
}
