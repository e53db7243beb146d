package io.softverbs.provider.ring;

import io.softverbs.api.QueuePairType;
import java.nio.ByteBuffer;

/** The layout of a work queue entry. Each offset counts from the start of its segment; fields are big-endian. */
public final class Wqe {
    public static final int BLOCK = 64;
    public static final int SEGMENT = 16;

    /** The largest send WQE: its size in segments has six bits. */
    public static final int MAX_BYTES = 63 * SEGMENT;

    // The control segment. For its first eight bytes see the method control.
    public static final int FLAGS = 8;
    public static final int IMMEDIATE = 12;
    public static final int FLAG_ENTRY_TOO_LONG = 0x01;
    public static final int FLAG_SOLICITED = 0x02;
    public static final int FLAG_SIGNALED = 0x08;
    public static final int FLAG_FENCE = 0x80;

    // The remote address and atomic segments.
    public static final int REMOTE_ADDRESS = 0;
    public static final int REMOTE_KEY = 8;
    public static final int SWAP_OR_ADD = 0;
    public static final int COMPARE = 8;

    // The datagram segment, which starts with the Q_Key or DC key. Where mlx5 has a MAC, it has the number of the
    // address handle's protection domain.
    public static final int DATAGRAM_BYTES = 48;

    public static final int DESTINATION_QPN = 8;
    public static final int DESTINATION_LID = 14;
    public static final int DESTINATION_DOMAIN = 20;
    public static final int DESTINATION_CLASS_HOPS = 26;
    public static final int DESTINATION_GID = 32;

    // The LSO segment. The control segment's opmod names the rule set.
    public static final int LSO_MSS = 6;
    public static final int LSO_HEADER_LENGTH = 12;
    public static final int LSO_HEADER = 14;

    // The data segment, in which length 0 means 2 GiB, and the inline segment.
    public static final int DATA_LENGTH = 0;
    public static final int DATA_KEY = 4;
    public static final int DATA_ADDRESS = 8;
    public static final long MAX_DATA_LENGTH = 1L << 31;
    public static final int INLINE_BIT = 1 << 31;
    public static final int INLINE_DATA = 4;

    /** With length 0, ends a receive's list. */
    public static final int TERMINATOR_KEY = 0x100;

    // The wait and enable segment.
    public static final int WAIT_INDEX = 8;
    public static final int WAIT_OBJECT = 12;

    // The bind segment. The control segment holds the window's new key, and its opmod the window's type.
    public static final int BIND_BYTES = 32;
    public static final int BIND_ACCESS = 0;
    public static final int BIND_REGION_KEY = 4;
    public static final int BIND_ADDRESS = 8;
    public static final int BIND_LENGTH = 16;

    private Wqe() {}

    /** Returns the first eight bytes of a control segment, which the methods below take apart again. */
    public static long control(int opmod, int block, int opcode, int queuePair, int bytes) {
        int high = (opmod << 24) | ((block & 0xFFFF) << 8) | opcode;
        int low = (queuePair << 8) | (bytes / SEGMENT);
        return pair(high, low);
    }

    public static int opmodOf(long control) {
        return (int) (control >>> 56);
    }

    /** Returns the low 16 bits of the number of the WQE's first block. */
    static int indexOf(long control) {
        return (int) (control >>> 40) & 0xFFFF;
    }

    public static int opcodeOf(long control) {
        return (int) (control >>> 32) & 0xFF;
    }

    static int queuePairOf(long control) {
        return ((int) control) >>> 8;
    }

    /** Returns the size of the WQE in bytes. */
    public static int sizeOf(long control) {
        return ((int) control & 0x3F) * SEGMENT;
    }

    /** Returns whether a WQE says that it starts at this block of this queue pair's ring. */
    public static boolean belongsAt(long control, int block, int queuePair) {
        return indexOf(control) == (block & 0xFFFF) && queuePairOf(control) == queuePair;
    }

    /** Joins two neighbouring 32-bit fields, so that one store writes both. */
    public static long pair(int first, int second) {
        return ((long) first << 32) | Integer.toUnsignedLong(second);
    }

    /** Returns the size of the segment that names the destination, which follows the control segment. */
    public static int transportBytes(QueuePairType type) {
        if (type == QueuePairType.UD || type == QueuePairType.DC_INITIATOR) {
            return DATAGRAM_BYTES;
        }
        return type == QueuePairType.XRC_SEND ? SEGMENT : 0;
    }

    public static int alignToSegment(int bytes) {
        return (bytes + SEGMENT - 1) & -SEGMENT;
    }

    public static int blocks(int bytes) {
        return (bytes + BLOCK - 1) / BLOCK;
    }

    public static void putData(ByteBuffer ring, int at, long length, int key, long address) {
        ring.putLong(at + DATA_LENGTH, pair(length >= MAX_DATA_LENGTH ? 0 : (int) length, key));
        ring.putLong(at + DATA_ADDRESS, address);
    }

    /** Returns the length that the length field of a data segment stands for. */
    public static long dataLength(int field) {
        return field == 0 ? MAX_DATA_LENGTH : Integer.toUnsignedLong(field);
    }
}
