package io.softverbs.provider.roce;

import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.ring.Cqe;
import java.nio.ByteBuffer;

/** The headers of a RoCE packet, from the BTH on. One object is reused; only the fields of its opcode mean anything. */
public final class Packet {
    public static final int DEFAULT_PARTITION = 0xFFFF;

    /** The most that a packet counts for in a link's room, beyond its payload. */
    static final int MOST_OVERHEAD = PacketLink.MAX_PACKET - 4096 + PacketLink.PACKET_OVERHEAD;

    private static final int SOLICITED = 0x80;
    private static final int MIGRATED = 0x40;
    private static final int ACK_REQUEST = 0x80;
    private static final int OWN_PORT = 0x01;

    public int opcode;
    public int traits;
    public boolean solicited;
    public boolean migrated;
    public int partitionKey;
    public int destination;
    public boolean ackRequest;

    /** A reserved bit, which says of a datagram that its sender listens on its source port and not on 4791. */
    public boolean fromOwnPort;

    public int psn;

    public int queueKey;
    public int sourceQueuePair;
    public int srqNumber;
    public long connectionId;

    /** Tells a DC initiator's attempts to connect apart. */
    public long attempt;

    public long accessKey;

    /** The MTU and read depth of a DC connect, or the reason of a refusal. */
    public int setting;

    public int leaseMillis;

    public long address;
    public int remoteKey;
    public long dmaLength;
    public long swapOrAdd;
    public long compare;
    public int syndrome;
    public int msn;
    public long original;

    /** The immediate, or the key to invalidate. */
    public int immediate;

    /** For the IP header of an outgoing packet; see {@code PacketLink.mark}. */
    int marking;

    /** Where the payload starts in the buffer that was decoded. */
    public int payloadIndex;

    public int payloadLength;

    /** Starts a packet with no flag and no payload. */
    public Packet start(int newOpcode, int newDestination, int newPsn) {
        opcode = newOpcode;
        traits = BthOpcode.traits(newOpcode);
        solicited = false;
        migrated = true;
        partitionKey = DEFAULT_PARTITION;
        destination = newDestination;
        ackRequest = false;
        fromOwnPort = false;
        marking = 0;
        psn = newPsn & Psn.MASK;
        payloadLength = 0;
        return this;
    }

    public int service() {
        return opcode & 0xE0;
    }

    public int operation() {
        return opcode & 0x1F;
    }

    /** Returns whether it has any of these traits. */
    public boolean has(int any) {
        return (traits & any) != 0;
    }

    /** Returns the length with padding, and without the ICRC. */
    public int length() {
        return BthOpcode.headerBytes(opcode) + (payloadLength + 3 & -4);
    }

    /** Reads a packet and returns whether it is well formed. */
    public boolean decode(ByteBuffer buffer, int offset, int length) {
        if (length < BthOpcode.BTH_BYTES || length % 4 != 0) {
            return false;
        }
        long head = buffer.getLong(offset);
        int tail = buffer.getInt(offset + 8);
        int flags = (int) (head >>> 48) & 0xFF;
        opcode = (int) (head >>> 56);
        traits = BthOpcode.traits(opcode);
        payloadIndex = offset + BthOpcode.headerBytes(opcode);
        payloadLength = offset + length - payloadIndex - (flags >> 4 & 3);
        if (traits == 0 || (flags & 0x0F) != 0 || payloadLength < 0 || (payloadLength > 0 && !has(BthOpcode.PAYLOAD))) {
            return false;
        }
        solicited = (flags & SOLICITED) != 0;
        migrated = (flags & MIGRATED) != 0;
        partitionKey = (int) (head >>> 32) & 0xFFFF;
        destination = (int) head & 0xFFFFFF;
        ackRequest = (tail >>> 24 & ACK_REQUEST) != 0;
        fromOwnPort = (tail >>> 24 & OWN_PORT) != 0;
        psn = tail & Psn.MASK;
        int at = offset + BthOpcode.BTH_BYTES;
        if (has(BthOpcode.DETH | BthOpcode.XRCETH | BthOpcode.DCETH)) {
            at = decodeServiceHeaders(buffer, at);
        }
        if (at < payloadIndex) {
            decodeOperationHeaders(buffer, at);
        }
        return true;
    }

    private int decodeServiceHeaders(ByteBuffer buffer, int at) {
        if (has(BthOpcode.DETH)) {
            queueKey = buffer.getInt(at);
            sourceQueuePair = buffer.getInt(at + 4) & 0xFFFFFF;
            return at + 8;
        }
        if (has(BthOpcode.XRCETH)) {
            srqNumber = buffer.getInt(at) & 0xFFFFFF;
            return at + 4;
        }
        connectionId = buffer.getLong(at);
        sourceQueuePair = buffer.getInt(at + 8) & 0xFFFFFF;
        if (!has(BthOpcode.DC_CONTROL)) {
            return at + 12;
        }
        attempt = buffer.getLong(at + 12);
        accessKey = buffer.getLong(at + 20);
        setting = buffer.getInt(at + 28);
        leaseMillis = buffer.getInt(at + 32);
        return at + 36;
    }

    private void decodeOperationHeaders(ByteBuffer buffer, int at) {
        if (has(BthOpcode.AETH)) {
            int word = buffer.getInt(at);
            syndrome = word >>> 24;
            msn = word & Psn.MASK;
            original = has(BthOpcode.ATOMIC_ACK_ETH) ? buffer.getLong(at + 4) : 0;
        } else if (has(BthOpcode.RETH | BthOpcode.ATOMIC_ETH)) {
            address = buffer.getLong(at);
            remoteKey = buffer.getInt(at + 8);
            if (has(BthOpcode.RETH)) {
                dmaLength = Integer.toUnsignedLong(buffer.getInt(at + 12));
            } else {
                swapOrAdd = buffer.getLong(at + 12);
                compare = buffer.getLong(at + 20);
            }
        }
        if (has(BthOpcode.IMMEDIATE | BthOpcode.IETH)) {
            immediate = buffer.getInt(payloadIndex - 4);
        }
    }

    /** Writes the headers and the padding, and returns the index at which the payload belongs. */
    public int encode(ByteBuffer buffer, int offset) {
        int pad = -payloadLength & 3;
        long flags = (solicited ? SOLICITED : 0) | (migrated ? MIGRATED : 0) | pad << 4;
        buffer.putLong(offset, (long) opcode << 56 | flags << 48 | (long) partitionKey << 32 | destination);
        buffer.putInt(offset + 8, ((ackRequest ? ACK_REQUEST : 0) | (fromOwnPort ? OWN_PORT : 0)) << 24 | psn);
        int at = offset + BthOpcode.BTH_BYTES;
        int end = offset + BthOpcode.headerBytes(opcode);
        if (has(BthOpcode.DETH | BthOpcode.XRCETH | BthOpcode.DCETH)) {
            at = encodeServiceHeaders(buffer, at);
        }
        if (at < end) {
            encodeOperationHeaders(buffer, at, end);
        }
        if (pad != 0) {
            buffer.putInt(end + (payloadLength & -4), 0);
        }
        return end;
    }

    private int encodeServiceHeaders(ByteBuffer buffer, int at) {
        if (has(BthOpcode.DETH)) {
            buffer.putInt(at, queueKey).putInt(at + 4, sourceQueuePair);
            return at + 8;
        }
        if (has(BthOpcode.XRCETH)) {
            buffer.putInt(at, srqNumber);
            return at + 4;
        }
        buffer.putLong(at, connectionId).putInt(at + 8, sourceQueuePair);
        if (!has(BthOpcode.DC_CONTROL)) {
            return at + 12;
        }
        buffer.putLong(at + 12, attempt).putLong(at + 20, accessKey);
        buffer.putInt(at + 28, setting).putInt(at + 32, leaseMillis);
        return at + 36;
    }

    private void encodeOperationHeaders(ByteBuffer buffer, int at, int end) {
        if (has(BthOpcode.AETH)) {
            buffer.putInt(at, syndrome << 24 | msn & Psn.MASK);
            if (has(BthOpcode.ATOMIC_ACK_ETH)) {
                buffer.putLong(at + 4, original);
            }
        } else if (has(BthOpcode.RETH | BthOpcode.ATOMIC_ETH)) {
            buffer.putLong(at, address).putInt(at + 8, remoteKey);
            if (has(BthOpcode.RETH)) {
                buffer.putInt(at + 12, (int) dmaLength);
            } else {
                buffer.putLong(at + 12, swapOrAdd).putLong(at + 20, compare);
            }
        }
        if (has(BthOpcode.IMMEDIATE | BthOpcode.IETH)) {
            buffer.putInt(end - 4, immediate);
        }
    }

    /** Returns the kind of CQE that the receive of the message which this packet ends gets. */
    int receiveKind() {
        if (has(BthOpcode.IS_WRITE)) {
            return Cqe.KIND_WRITE_IMM;
        }
        return has(BthOpcode.IMMEDIATE)
                ? Cqe.KIND_SEND_IMM
                : has(BthOpcode.IETH) ? Cqe.KIND_SEND_INVALIDATE : Cqe.KIND_SEND;
    }
}
