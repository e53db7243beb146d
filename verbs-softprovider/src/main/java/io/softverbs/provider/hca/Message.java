package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;

/**
 * One message for a transport to carry, decoded from a WQE; a large send gives many. Only the send queue's classes write
 * it, and they reuse it once it has completed.
 */
public final class Message {
    private static final Destination NO_DESTINATION = new Destination();

    /** The WQE's own opcode. */
    WqeOpcode posted = WqeOpcode.SEND;

    /** The size of the WQE, as its control segment gives it. */
    int blocks;

    int opmod;
    boolean signaled;
    boolean fenced;
    boolean solicited;
    /** False for each segment of a large send but the last. */
    boolean endsRequest;

    long length;
    int immediate;
    long remoteAddress;
    int remoteKey;
    long swapOrAdd;
    long compare;
    int srqNumber;

    private final Destination destination;
    private final Payload payload;
    private final SequenceSlot sequence = new SequenceSlot();

    Message(Qp qp, SendRing ring) {
        destination = Wqe.transportBytes(qp.type) == Wqe.DATAGRAM_BYTES ? new Destination() : NO_DESTINATION;
        payload = new Payload(qp, ring);
    }

    /** Returns what to send. That is never a local operation, and a segment of a large send is a SEND. */
    public WqeOpcode operation() {
        return posted == WqeOpcode.TSO ? WqeOpcode.SEND : posted;
    }

    public long length() {
        return length;
    }

    public boolean isFenced() {
        return fenced;
    }

    /** Returns whether its bytes are those of its entries as they are: not inline, calculated or cut into segments. */
    public boolean sendsItsEntries() {
        return posted != WqeOpcode.TSO && opmod == 0 && !payload.isInline();
    }

    public boolean isSignaled() {
        return signaled;
    }

    public boolean isSolicited() {
        return solicited;
    }

    /** Returns the immediate, or the key to invalidate. */
    public int immediate() {
        return immediate;
    }

    public long remoteAddress() {
        return remoteAddress;
    }

    public int remoteKey() {
        return remoteKey;
    }

    public long swapOrAdd() {
        return swapOrAdd;
    }

    public long compare() {
        return compare;
    }

    /** Returns the SRQ that an XRC message names. */
    public int srqNumber() {
        return srqNumber;
    }

    /** Returns where a UD or DC message goes. */
    public Destination destination() {
        return destination;
    }

    public Payload payload() {
        return payload;
    }

    public SequenceSlot sequence() {
        return sequence;
    }

    /** Explains the access to its payload that has just failed. */
    public String explainFault() {
        return (posted.fetchesData ? "the result cannot be written: " : "the data cannot be read: ")
                + payload.describeFault();
    }

    @Override
    public String toString() {
        String target = posted.hasRemoteAddress ? " at " + Hex.of(remoteAddress) + ", rkey " + Hex.of(remoteKey) : "";
        return operation().opcode + " of " + length + " bytes" + target;
    }
}
