package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Carries RoCE packets, from the BTH to the end of the padding, unreliably. The link adds, checks and strips the ICRC.
 * Every call, and every call back, is made under the engine's lock.
 */
public interface PacketLink {
    /** The longest packet: the most headers, and 4096 bytes of payload. */
    int MAX_PACKET = 4096 + 64;

    /** The most that a link adds to a packet in its queue. */
    int PACKET_OVERHEAD = 32;

    /** What {@link #receivedMarking} returns if the link cannot tell. */
    int UNKNOWN_MARKING = -1;

    /** What {@link #progressOf} returns if the link knows of no packet that is still to be handled. */
    long NOTHING_UNDER_WAY = Long.MIN_VALUE;

    /** Returns where peers reach this link. */
    Peer address();

    /** Returns the largest MTU that it carries. */
    Mtu mtu();

    LinkTraits traits();

    /** Returns whether it can send to an address, given its IP version. */
    boolean reaches(Gid destination);

    /** Starts handing over packets, or replaces their receiver. They never arrive during a call to this link. */
    void start(PacketReceiver receiver);

    /**
     * Returns how many more bytes it takes for a destination now; the last packet may go beyond that. A packet counts as
     * its length and {@link #PACKET_OVERHEAD}. If the answer is 0, {@link PacketReceiver#onRoom} follows. A small packet
     * may be sent without asking; a link that can lose packets may then lose it.
     */
    int room(Peer destination);

    /**
     * Returns a big-endian buffer with room for a packet of exactly that length at {@link #claimedIndex}. Use absolute access
     * only. A claim that is not committed lapses at the next one.
     */
    ByteBuffer claim(Peer destination, int length);

    int claimedIndex();

    /**
     * Sets the IP fields of the packets claimed from now on: the traffic class in bits 8 to 15, and the hop limit below
     * it. It starts as 0.
     */
    void mark(int marking);

    /** Returns the sender's {@link #mark} of the packet that is being handed over, or {@link #UNKNOWN_MARKING}. */
    int receivedMarking();

    /**
     * If the link can see that packets to or from a peer have yet to be handled, returns a number that changes with each
     * cycle of the device that has them. Otherwise it returns {@link #NOTHING_UNDER_WAY}.
     */
    default long progressOf(Peer peer) {
        return NOTHING_UNDER_WAY;
    }

    /** Sends the claimed packet, at the latest when the engine's cycle ends. */
    void commit();

    /** As {@link #commit}, for a request that gives no completion. The link may tell the peer so. */
    default void commitUnsignaled() {
        commit();
    }

    /** Returns whether the request that is being handed over is known to give its sender no completion. */
    default boolean receivedUnsignaled() {
        return false;
    }

    /**
     * Returns how many of at most that many packets it takes as one run now, or 0. A run stands for middle packets of one
     * message: it is the headers of the first, and then all their payloads. It is claimed like one packet of that length.
     */
    default int roomForRun(Peer destination, int headerBytes, int payloadBytes, int packets) {
        return 0;
    }

    /** Sends what was claimed as a run, for which {@link #roomForRun} has just allowed that many packets. */
    default void commitRun(int packets) {
        throw new IllegalStateException("this link has room for no run");
    }

    /** Starts receiving what is sent to a group, this link's own packets included, or throws a VerbsException. */
    void join(Gid group);

    void leave(Gid group);

    /** Returns what keeps this link from talking to other RoCE stacks and how to mend that, or an empty string. */
    String limitation();

    /** Returns why this host could not send a packet to a destination at or after a time of the engine, or null. */
    default @Nullable String sendFailure(Peer destination, long since) {
        return null;
    }

    /** Sends what was committed, then frees the address. */
    void close();
}
