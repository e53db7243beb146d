package io.softverbs.provider;

import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import java.nio.ByteBuffer;

/** A RoCE packet or an iWARP frame as it passed a device or a simulated network. It is immutable, and may be kept. */
public interface WirePacket {
    /** What a packet is for, whatever its transport and its place in a message. */
    enum Kind {
        /** Part of a send. */
        SEND,
        /** Part of an RDMA write. */
        WRITE,
        /** A request for an RDMA read. */
        READ_REQUEST,
        /** Part of the answer to one. */
        READ_RESPONSE,
        /** A compare-and-swap or a fetch-and-add. */
        ATOMIC_REQUEST,
        /** The answer to one. */
        ATOMIC_RESPONSE,
        /** A positive acknowledgement. */
        ACK,
        /** A NAK that says that no receive was posted. */
        RNR_NAK,
        /** Any other NAK, or iWARP's Terminate. */
        NAK,
        /** A datagram of the connection manager, an MPA request or reply, or a DC connect or disconnect. */
        CONNECTION,
        /** Malformed, or of an unknown opcode. */
        OTHER
    }

    /** What the network did with a packet. */
    enum Fate {
        /** It was passed on. */
        PASSED,
        /** It was lost, at random or by a {@link Fault}. */
        DROPPED,
        /** It was passed on twice. */
        DUPLICATED,
        /** It was held back, so that later ones may overtake it. */
        DELAYED,
        /** One bit was flipped, so that the receiver drops it. */
        CORRUPTED,
        /** A partition stopped it, or no device has its address. */
        UNREACHABLE;

        /** Returns whether the receiver gets the packet intact. */
        public boolean arrives() {
            return this == PASSED || this == DUPLICATED || this == DELAYED;
        }
    }

    /** Returns the time on the device's clock, which is virtual in a simulation. */
    long timeNanos();

    /** Returns the sender's {@link Device#gid}. */
    Gid source();

    /** Returns the receiver's GID, or a multicast group. */
    Gid destination();

    /** Returns whether it was seen as it left its sender, and not as it reached its receiver. */
    boolean isOutgoing();

    /** Returns what it is for. */
    Kind kind();

    /** Returns the opcode of the BTH or of the RDMAP header, or -1 if it has neither. */
    int opcode();

    /** Returns the number of the queue pair that it is sent to; iWARP has none, and gives 0. */
    int queuePair();

    /** Returns the PSN; on iWARP, the MSN of an untagged frame and otherwise 0. */
    int psn();

    /** Returns the length of what follows the headers, without padding. */
    int payloadLength();

    /** Returns what became of it. The filter of a {@link Fault} sees {@link Fate#PASSED}. */
    Fate fate();

    /** Returns a read-only view from the BTH up to the ICRC, or of the whole MPA frame. */
    ByteBuffer bytes();
}
