package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.ring.Cqe;
import java.nio.ByteBuffer;

/** The headers of a RoCE packet, from the BTH on. One object is reused; only the fields of its opcode mean anything. */
public final class Packet {
    public static final int DEFAULT_PARTITION = 0xFFFF;

    /** The most that a packet counts for in a link's room, beyond its payload. */
    static final int MOST_OVERHEAD = PacketLink.MAX_PACKET - 4096 + PacketLink.PACKET_OVERHEAD;

    // The BTH: a word of opcode, flags, P_Key and destination, then one of more flags and the PSN.
    private static final int OPCODE_SHIFT = 56;
    private static final int FLAGS_SHIFT = 48;
    private static final int PARTITION_SHIFT = 32;
    private static final int SOLICITED = 0x80;
    private static final int MIGRATED = 0x40;
    private static final int PAD_SHIFT = 4;
    private static final int VERSION_MASK = 0x0F;
    static final int BTH_PSN = 8;
    private static final int ACK_REQUEST = 0x80 << 24;
    private static final int OWN_PORT = 0x01 << 24;

    // Offsets within the headers that follow it, and their sizes.
    private static final int DETH_SOURCE = 4;
    private static final int DETH_BYTES = 8;
    private static final int XRCETH_BYTES = 4;
    private static final int DC_SOURCE = 8;
    private static final int DCETH_BYTES = 12;
    private static final int DC_ATTEMPT = 12;
    private static final int DC_ACCESS_KEY = 20;
    private static final int DC_SETTING = 28;
    private static final int DC_LEASE = 32;
    private static final int DC_CONTROL_END = 36;
    private static final int RETH_KEY = 8;
    private static final int RETH_LENGTH = 12;
    private static final int ATOMIC_SWAP_OR_ADD = 12;
    private static final int ATOMIC_COMPARE = 20;
    private static final int SYNDROME_SHIFT = 24;
    private static final int AETH_BYTES = 4;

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

    /** Whether an outgoing packet belongs to a SEND or WRITE that gives no completion. It is in no header. */
    boolean unsignaled;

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
        unsignaled = false;
        psn = Uint24.of(newPsn);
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
        return BthOpcode.headerBytes(opcode) + payloadLength + padding();
    }

    /** Returns how many bytes bring the payload to a multiple of four. */
    private int padding() {
        return -payloadLength & 3;
    }

    /** Reads a packet and returns whether it is well formed. */
    public boolean decode(ByteBuffer buffer, int offset, int length) {
        if (length < BthOpcode.BTH_BYTES || length % 4 != 0) {
            return false;
        }
        long head = buffer.getLong(offset);
        int tail = buffer.getInt(offset + BTH_PSN);
        int flags = (int) (head >>> FLAGS_SHIFT) & 0xFF;
        opcode = (int) (head >>> OPCODE_SHIFT);
        traits = BthOpcode.traits(opcode);
        payloadIndex = offset + BthOpcode.headerBytes(opcode);
        payloadLength = offset + length - payloadIndex - ((flags >> PAD_SHIFT) & 3);
        if (traits == 0
                || (flags & VERSION_MASK) != 0
                || payloadLength < 0
                || (payloadLength > 0 && !has(BthOpcode.PAYLOAD))) {
            return false;
        }
        solicited = (flags & SOLICITED) != 0;
        migrated = (flags & MIGRATED) != 0;
        partitionKey = (int) (head >>> PARTITION_SHIFT) & 0xFFFF;
        destination = Uint24.of((int) head);
        ackRequest = (tail & ACK_REQUEST) != 0;
        fromOwnPort = (tail & OWN_PORT) != 0;
        psn = Uint24.of(tail);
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
            sourceQueuePair = Uint24.of(buffer.getInt(at + DETH_SOURCE));
            return at + DETH_BYTES;
        }
        if (has(BthOpcode.XRCETH)) {
            srqNumber = Uint24.of(buffer.getInt(at));
            return at + XRCETH_BYTES;
        }
        connectionId = buffer.getLong(at);
        sourceQueuePair = Uint24.of(buffer.getInt(at + DC_SOURCE));
        if (!has(BthOpcode.DC_CONTROL)) {
            return at + DCETH_BYTES;
        }
        attempt = buffer.getLong(at + DC_ATTEMPT);
        accessKey = buffer.getLong(at + DC_ACCESS_KEY);
        setting = buffer.getInt(at + DC_SETTING);
        leaseMillis = buffer.getInt(at + DC_LEASE);
        return at + DC_CONTROL_END;
    }

    private void decodeOperationHeaders(ByteBuffer buffer, int at) {
        if (has(BthOpcode.AETH)) {
            int word = buffer.getInt(at);
            syndrome = word >>> SYNDROME_SHIFT;
            msn = Uint24.of(word);
            original = has(BthOpcode.ATOMIC_ACK_ETH) ? buffer.getLong(at + AETH_BYTES) : 0;
        } else if (has(BthOpcode.RETH | BthOpcode.ATOMIC_ETH)) {
            address = buffer.getLong(at);
            remoteKey = buffer.getInt(at + RETH_KEY);
            if (has(BthOpcode.RETH)) {
                dmaLength = Integer.toUnsignedLong(buffer.getInt(at + RETH_LENGTH));
            } else {
                swapOrAdd = buffer.getLong(at + ATOMIC_SWAP_OR_ADD);
                compare = buffer.getLong(at + ATOMIC_COMPARE);
            }
        }
        if (has(BthOpcode.IMMEDIATE | BthOpcode.IETH)) {
            immediate = buffer.getInt(payloadIndex - Integer.BYTES);
        }
    }

    /** Writes the headers and the padding, and returns the index at which the payload belongs. */
    public int encode(ByteBuffer buffer, int offset) {
        int pad = padding();
        long flags = (solicited ? SOLICITED : 0) | (migrated ? MIGRATED : 0) | (pad << PAD_SHIFT);
        buffer.putLong(
                offset,
                ((long) opcode << OPCODE_SHIFT)
                        | (flags << FLAGS_SHIFT)
                        | ((long) partitionKey << PARTITION_SHIFT)
                        | destination);
        buffer.putInt(offset + BTH_PSN, (ackRequest ? ACK_REQUEST : 0) | (fromOwnPort ? OWN_PORT : 0) | psn);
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
            buffer.putInt(at, queueKey).putInt(at + DETH_SOURCE, sourceQueuePair);
            return at + DETH_BYTES;
        }
        if (has(BthOpcode.XRCETH)) {
            buffer.putInt(at, srqNumber);
            return at + XRCETH_BYTES;
        }
        buffer.putLong(at, connectionId).putInt(at + DC_SOURCE, sourceQueuePair);
        if (!has(BthOpcode.DC_CONTROL)) {
            return at + DCETH_BYTES;
        }
        buffer.putLong(at + DC_ATTEMPT, attempt).putLong(at + DC_ACCESS_KEY, accessKey);
        buffer.putInt(at + DC_SETTING, setting).putInt(at + DC_LEASE, leaseMillis);
        return at + DC_CONTROL_END;
    }

    private void encodeOperationHeaders(ByteBuffer buffer, int at, int end) {
        if (has(BthOpcode.AETH)) {
            buffer.putInt(at, (syndrome << SYNDROME_SHIFT) | Uint24.of(msn));
            if (has(BthOpcode.ATOMIC_ACK_ETH)) {
                buffer.putLong(at + AETH_BYTES, original);
            }
        } else if (has(BthOpcode.RETH | BthOpcode.ATOMIC_ETH)) {
            buffer.putLong(at, address).putInt(at + RETH_KEY, remoteKey);
            if (has(BthOpcode.RETH)) {
                buffer.putInt(at + RETH_LENGTH, (int) dmaLength);
            } else {
                buffer.putLong(at + ATOMIC_SWAP_OR_ADD, swapOrAdd).putLong(at + ATOMIC_COMPARE, compare);
            }
        }
        if (has(BthOpcode.IMMEDIATE | BthOpcode.IETH)) {
            buffer.putInt(end - Integer.BYTES, immediate);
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
