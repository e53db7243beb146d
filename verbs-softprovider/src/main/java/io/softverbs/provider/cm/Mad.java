package io.softverbs.provider.cm;

import io.softverbs.api.Gid;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One message of the InfiniBand communication manager: a management datagram of 256 bytes. */
final class Mad {
    private static final int BYTES = 256;
    private static final int HEADER_BYTES = 24;
    // Base version 1, the class of communication management, class version 2, and the method Send.
    private static final int PREAMBLE = 0x01070203;
    private static final int TRANSACTION = 8;
    private static final int ATTRIBUTE = 16;

    // librdmacm starts the private data of a request with its version, the IP version, a port and two addresses.
    private static final int IP_HEADER_BYTES = 36;
    private static final int IPV4 = 0x40;
    private static final int IPV6 = 0x60;
    private static final int IP_VERSION_MASK = 0xF0;
    private static final int IP_VERSION = 1;
    private static final int SOURCE_PORT = 2;
    private static final int SOURCE_ADDRESS = 4;
    private static final int DESTINATION_ADDRESS = 20;
    private static final long IPV4_MAPPED = 0xFFFFL << 32;

    /** The messages, in the order of their attribute numbers. */
    enum Kind {
        REQ(140),
        MRA(10),
        REJ(84),
        REP(36),
        RTU(8),
        DREQ(12),
        DREP(8),
        SIDR_REQ(16),
        SIDR_REP(96);

        private static final int FIRST_ATTRIBUTE = 0x10;

        private final int privateStart;

        Kind(int privateOffset) {
            privateStart = HEADER_BYTES + privateOffset;
        }

        boolean isRequest() {
            return this == REQ || this == SIDR_REQ;
        }

        /** Returns how much private data is the application's. */
        int privateBytes() {
            return BYTES - privateStart - (isRequest() ? IP_HEADER_BYTES : 0);
        }
    }

    /** The header that librdmacm puts before the private data of a request. */
    record IpHeader(Gid source, int sourcePort, Gid destination) {}

    final Kind kind;
    private final ByteBuffer bytes = ByteBuffer.allocate(BYTES);

    /** Starts a message whose fields are all zero. */
    Mad(Kind kind, long transaction) {
        this.kind = kind;
        bytes.putInt(0, PREAMBLE).putLong(TRANSACTION, transaction);
        bytes.putChar(ATTRIBUTE, (char) (Kind.FIRST_ATTRIBUTE + kind.ordinal()));
    }

    /** Copies a datagram, or returns null if it is no CM message. */
    static @Nullable Mad decode(ByteBuffer buffer, int offset, int length) {
        if (length != BYTES || buffer.getInt(offset) != PREAMBLE) {
            return null;
        }
        int index = buffer.getChar(offset + ATTRIBUTE) - Kind.FIRST_ATTRIBUTE;
        Kind[] kinds = Kind.values();
        if (index < 0 || index >= kinds.length) {
            return null;
        }
        Mad mad = new Mad(kinds[index], 0);
        mad.bytes.put(0, buffer, offset, BYTES);
        return mad;
    }

    /** Returns the datagram, from index 0 to the limit. */
    ByteBuffer bytes() {
        return bytes;
    }

    long transaction() {
        return bytes.getLong(TRANSACTION);
    }

    long getLong(MadField field) {
        return (bytes.getLong(HEADER_BYTES + field.offset) >>> field.shift) & field.mask;
    }

    int get(MadField field) {
        return (int) getLong(field);
    }

    Mad set(MadField field, long value) {
        int at = HEADER_BYTES + field.offset;
        long otherBits = bytes.getLong(at) & ~(field.mask << field.shift);
        bytes.putLong(at, otherBits | ((value & field.mask) << field.shift));
        return this;
    }

    byte[] privateData() {
        return Arrays.copyOfRange(bytes.array(), BYTES - kind.privateBytes(), BYTES);
    }

    Mad privateData(byte[] data) {
        bytes.put(BYTES - kind.privateBytes(), data);
        return this;
    }

    /** Returns the IP header of a request, or null if it does not come from librdmacm. */
    @Nullable
    IpHeader ipHeader() {
        int at = kind.privateStart;
        int version = bytes.get(at + IP_VERSION) & IP_VERSION_MASK;
        if (bytes.get(at) != 0 || (version != IPV4 && version != IPV6)) {
            return null;
        }
        return new IpHeader(
                gidAt(at + SOURCE_ADDRESS, version),
                bytes.getChar(at + SOURCE_PORT),
                gidAt(at + DESTINATION_ADDRESS, version));
    }

    private Gid gidAt(int at, int version) {
        long low = bytes.getLong(at + Long.BYTES);
        return version == IPV4 ? new Gid(0, IPV4_MAPPED | (low & 0xFFFFFFFFL)) : new Gid(bytes.getLong(at), low);
    }

    Mad ipHeader(IpHeader ends) {
        int at = kind.privateStart;
        bytes.put(at + IP_VERSION, (byte) (ends.source.isIpv4() ? IPV4 : IPV6))
                .putChar(at + SOURCE_PORT, (char) ends.sourcePort);
        putGid(at + SOURCE_ADDRESS, ends.source);
        putGid(at + DESTINATION_ADDRESS, ends.destination);
        return this;
    }

    /** An IPv4 address goes without the ffff of a mapped one. */
    private void putGid(int at, Gid gid) {
        bytes.putLong(at, gid.high()).putLong(at + Long.BYTES, gid.isIpv4() ? gid.low() & 0xFFFFFFFFL : gid.low());
    }
}
