package io.softverbs.examples.nvme;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** One receive buffer, and the command in it: a submission queue entry of 64 bytes, and perhaps data behind that. */
final class Capsule {
    static final int ENTRY_BYTES = 64;
    static final int MAX_BYTES = ENTRY_BYTES + 4096;

    /** The SGL type of data that follows the entry. */
    static final int SGL_IN_CAPSULE = 0x01;

    /** The SGL type of data in the host's memory. Its low bits may allow a remote invalidation, which is optional. */
    static final int SGL_KEYED = 0x40;

    static final int SGL_KEYED_INVALIDATE = 0x4F;

    /** Its place among the queue's capsules, which is also the id of its receive. */
    final int index;

    final ByteBuffer bytes;

    /** How many bytes arrived. */
    int length;

    Capsule(int index, ByteBuffer bytes) {
        this.index = index;
        this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
    }

    int byteAt(int offset) {
        return Byte.toUnsignedInt(bytes.get(offset));
    }

    int shortAt(int offset) {
        return Short.toUnsignedInt(bytes.getShort(offset));
    }

    /** Returns a command dword, numbered as in the specification. */
    int dword(int number) {
        return bytes.getInt(4 * number);
    }

    /** Returns a command dword and the next as one number. */
    long dwords(int first) {
        return bytes.getLong(4 * first);
    }

    int opcode() {
        return byteAt(0);
    }

    boolean isFused() {
        return (byteAt(1) & 3) != 0;
    }

    short commandId() {
        return bytes.getShort(2);
    }

    int namespaceId() {
        return dword(1);
    }

    int sglType() {
        return byteAt(39);
    }

    /** Returns the address in the host's memory, or the offset in the capsule's data. */
    long sglAddress() {
        return bytes.getLong(24);
    }

    int sglLength() {
        return sglType() == SGL_IN_CAPSULE ? bytes.getInt(32) : bytes.getInt(32) & 0xFFFFFF;
    }

    int sglKey() {
        return bytes.getInt(35);
    }
}
