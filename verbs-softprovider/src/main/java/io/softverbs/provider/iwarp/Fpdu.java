package io.softverbs.provider.iwarp;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The headers of one frame: its MPA length (RFC 5044, section 4.1), its DDP header (RFC 5041, section 4), and the body
 * of an RDMAP message that has a fixed one (RFC 5040, section 4; RFC 7306). It is reused from frame to frame.
 */
public final class Fpdu {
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

    static final int VERSION = 1;
    public static final int LENGTH_BYTES = 2;
    static final int TAGGED_HEADER_BYTES = 16;
    public static final int UNTAGGED_HEADER_BYTES = 20;
    static final int CRC_BYTES = 4;

    /** The most whole cache lines that keep a segment within MPA's 64,768 bytes. */
    private static final int MAX_SENT_PAYLOAD = 64_704;

    /** The longest frame that the length field can describe. */
    static final int MAX_BYTES = 65_544;

    private static final int ALIGNMENT = 4;

    // The offsets in a frame, and the bits of its two control bytes.
    private static final int DDP_CONTROL = 2;
    private static final int RDMAP_CONTROL = 3;
    private static final int STAG = 4;
    private static final int TAGGED_OFFSET = 8;
    private static final int QUEUE_NUMBER = 8;
    private static final int SEQUENCE_NUMBER = 12;
    private static final int MESSAGE_OFFSET = 16;
    private static final int TAGGED = 0x80;
    private static final int LAST = 0x40;
    private static final int VERSION_MASK = 0x03;
    private static final int RDMAP_VERSION_SHIFT = 6;
    private static final int OPCODE_MASK = 0x0F;

    // The offsets in the body of a Read Request (RFC 5040, section 4.4).
    private static final int READ_SINK_STAG = 0;
    private static final int READ_SINK_OFFSET = 4;
    private static final int READ_SIZE = 12;
    private static final int READ_SOURCE_STAG = 16;
    private static final int READ_SOURCE_OFFSET = 20;
    private static final int READ_REQUEST_BYTES = 28;

    // Those in an Atomic Request and an Atomic Response (RFC 7306, sections 5.2.1 and 5.2.2).
    private static final int ATOMIC_OPERATION = 0;
    private static final int ATOMIC_ID = 4;
    private static final int ATOMIC_STAG = 8;
    private static final int ATOMIC_OFFSET = 12;
    private static final int ATOMIC_VALUE = 20;
    private static final int ATOMIC_VALUE_MASK = 28;
    private static final int ATOMIC_COMPARE = 36;
    private static final int ATOMIC_COMPARE_MASK = 44;
    private static final int ATOMIC_REQUEST_BYTES = 52;
    private static final int RESPONSE_ID = 0;
    private static final int RESPONSE_VALUE = 4;
    private static final int ATOMIC_RESPONSE_BYTES = 12;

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

    public int opcode;
    public boolean tagged;
    boolean last;
    int ddpVersion;
    int rdmapVersion;
    /** The STag of a tagged segment, or the one that a Send invalidates. */
    int key;
    /** The address of a tagged segment, or the offset of an untagged one in its message. */
    long offset;

    int queue;
    public int sequence;
    /** The bytes after the DDP header; negative if the length field does not even cover that. */
    public int payloadLength;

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
            case READ_REQUEST -> READ_REQUEST_BYTES;
            case IMMEDIATE, IMMEDIATE_SOLICITED -> Long.BYTES;
            case ATOMIC_REQUEST -> ATOMIC_REQUEST_BYTES;
            case ATOMIC_RESPONSE -> ATOMIC_RESPONSE_BYTES;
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

    /** Makes it the next segment of a message that has this many bytes left, in a frame of at most that size. */
    void cut(long remaining, int maxFrameBytes) {
        int room = maxFrameBytes - (maxFrameBytes % ALIGNMENT) - headerBytes() - CRC_BYTES;
        payloadLength = (int) Math.min(remaining, Math.min(room, MAX_SENT_PAYLOAD));
        last = payloadLength == remaining;
    }

    /** Returns the length of the whole frame whose first {@link #LENGTH_BYTES} the buffer holds. */
    public static int length(ByteBuffer start) {
        int unpadded = LENGTH_BYTES + start.getChar(0);
        return unpadded + paddingAfter(unpadded) + CRC_BYTES;
    }

    private static int paddingAfter(int bytes) {
        return -bytes & (ALIGNMENT - 1);
    }

    int headerBytes() {
        return tagged ? TAGGED_HEADER_BYTES : UNTAGGED_HEADER_BYTES;
    }

    /** Returns the length of the padding and the CRC field. */
    int trailerBytes() {
        return paddingAfter(payloadLength) + CRC_BYTES;
    }

    int frameBytes() {
        return headerBytes() + payloadLength + trailerBytes();
    }

    /** Reads the header. No frame is shorter than {@link #UNTAGGED_HEADER_BYTES}, so wait for that many. */
    public void decode(ByteBuffer buffer, int at) {
        int ddpControl = buffer.get(at + DDP_CONTROL);
        int rdmapControl = buffer.get(at + RDMAP_CONTROL);
        tagged = (ddpControl & TAGGED) != 0;
        last = (ddpControl & LAST) != 0;
        ddpVersion = ddpControl & VERSION_MASK;
        rdmapVersion = (rdmapControl >> RDMAP_VERSION_SHIFT) & VERSION_MASK;
        opcode = rdmapControl & OPCODE_MASK;
        payloadLength = LENGTH_BYTES + buffer.getChar(at) - headerBytes();
        key = buffer.getInt(at + STAG);
        if (tagged) {
            offset = buffer.getLong(at + TAGGED_OFFSET);
        } else {
            queue = buffer.getInt(at + QUEUE_NUMBER);
            sequence = buffer.getInt(at + SEQUENCE_NUMBER);
            offset = Integer.toUnsignedLong(buffer.getInt(at + MESSAGE_OFFSET));
        }
    }

    /** Writes the header, and returns where the payload goes. */
    int encode(ByteBuffer buffer, int at) {
        buffer.putChar(at, (char) (headerBytes() - LENGTH_BYTES + payloadLength))
                .put(at + DDP_CONTROL, (byte) ((tagged ? TAGGED : 0) | (last ? LAST : 0) | ddpVersion))
                .put(at + RDMAP_CONTROL, (byte) ((rdmapVersion << RDMAP_VERSION_SHIFT) | opcode))
                .putInt(at + STAG, key);
        if (tagged) {
            buffer.putLong(at + TAGGED_OFFSET, offset);
        } else {
            buffer.putInt(at + QUEUE_NUMBER, queue)
                    .putInt(at + SEQUENCE_NUMBER, sequence)
                    .putInt(at + MESSAGE_OFFSET, (int) offset);
        }
        return at + headerBytes();
    }

    void decodeBody(ByteBuffer buffer, int at) {
        switch (opcode) {
            case READ_REQUEST -> {
                sinkKey = buffer.getInt(at + READ_SINK_STAG);
                sinkAddress = buffer.getLong(at + READ_SINK_OFFSET);
                readLength = Integer.toUnsignedLong(buffer.getInt(at + READ_SIZE));
                sourceKey = buffer.getInt(at + READ_SOURCE_STAG);
                sourceAddress = buffer.getLong(at + READ_SOURCE_OFFSET);
            }
            case ATOMIC_REQUEST -> {
                atomicOperation = buffer.getInt(at + ATOMIC_OPERATION) & OPCODE_MASK;
                requestId = buffer.getInt(at + ATOMIC_ID);
                sourceKey = buffer.getInt(at + ATOMIC_STAG);
                sourceAddress = buffer.getLong(at + ATOMIC_OFFSET);
                value = buffer.getLong(at + ATOMIC_VALUE);
                valueMask = buffer.getLong(at + ATOMIC_VALUE_MASK);
                compare = buffer.getLong(at + ATOMIC_COMPARE);
                compareMask = buffer.getLong(at + ATOMIC_COMPARE_MASK);
            }
            case ATOMIC_RESPONSE -> {
                requestId = buffer.getInt(at + RESPONSE_ID);
                value = buffer.getLong(at + RESPONSE_VALUE);
            }
            case IMMEDIATE, IMMEDIATE_SOLICITED -> value = buffer.getLong(at);
            default -> {}
        }
    }

    void encodeBody(ByteBuffer buffer, int at) {
        switch (opcode) {
            case READ_REQUEST ->
                buffer.putInt(at + READ_SINK_STAG, sinkKey)
                        .putLong(at + READ_SINK_OFFSET, sinkAddress)
                        .putInt(at + READ_SIZE, (int) readLength)
                        .putInt(at + READ_SOURCE_STAG, sourceKey)
                        .putLong(at + READ_SOURCE_OFFSET, sourceAddress);
            case ATOMIC_REQUEST ->
                buffer.putInt(at + ATOMIC_OPERATION, atomicOperation)
                        .putInt(at + ATOMIC_ID, requestId)
                        .putInt(at + ATOMIC_STAG, sourceKey)
                        .putLong(at + ATOMIC_OFFSET, sourceAddress)
                        .putLong(at + ATOMIC_VALUE, value)
                        .putLong(at + ATOMIC_VALUE_MASK, valueMask)
                        .putLong(at + ATOMIC_COMPARE, compare)
                        .putLong(at + ATOMIC_COMPARE_MASK, compareMask);
            case ATOMIC_RESPONSE -> buffer.putInt(at + RESPONSE_ID, requestId).putLong(at + RESPONSE_VALUE, value);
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

    /** The CRC goes on the wire with its low byte first (RFC 5044, section 4.4). */
    private static int checksum(ByteBuffer buffer, int from, int to, CRC32C crc) {
        int limit = buffer.limit();
        crc.reset();
        crc.update(buffer.limit(to).position(from));
        buffer.limit(limit);
        return Integer.reverseBytes((int) crc.getValue());
    }

    /** Returns the whole frame, with its fixed body if it has one, in a buffer of its own. */
    ByteBuffer toFrame(@Nullable CRC32C crc) {
        byte[] body = new byte[bodyBytes(opcode)];
        encodeBody(ByteBuffer.wrap(body), 0);
        return toFrame(body, crc);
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
