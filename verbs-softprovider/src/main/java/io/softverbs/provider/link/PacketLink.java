package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import java.nio.ByteBuffer;

/**
 * Carries RoCE packets, from the BTH to the end of the padding, unreliably. The link adds, checks and strips the ICRC.
 * Every call, and every call back, is made under the engine's lock.
 */
public interface PacketLink {
    /** The longest packet: the most headers, and 4096 bytes of payload. */
    int MAX_PACKET = 4096 + 64;

    /** Returns where peers reach this link. */
    Peer address();

    /** Returns the largest MTU that it carries. */
    Mtu mtu();

    /** Returns how many bytes of kernel memory a socket like this one queues before it drops packets. */
    int receiveCapacity();

    /** Starts handing over packets, or replaces their receiver. They never arrive during a call to this link. */
    void start(PacketReceiver receiver);

    /** Returns whether to send more now. A sender that is told no tries again later; a packet sent anyway may be lost. */
    boolean hasRoom();

    /**
     * Returns a big-endian buffer with room for a packet of exactly that length at its position. Use absolute access
     * only. A claim that is not committed lapses at the next one.
     */
    ByteBuffer claim(Peer destination, int length);

    /**
     * Sets the IP fields of the packets claimed from now on, where the link has them: the traffic class in bits 8 to 15,
     * and below it the hop limit of multicast, of which 0 counts as 1. It starts as 0.
     */
    default void mark(int marking) {}

    /** Sends the claimed packet, at the latest when the engine's cycle ends. */
    void commit();

    /** Starts receiving what is sent to a group, this link's own packets included, or throws a VerbsException. */
    void join(Gid group);

    void leave(Gid group);

    /** Returns what keeps this link from talking to other RoCE stacks and how to mend that, or an empty string. */
    String limitation();

    /** Sends what was committed, then frees the address. */
    void close();
}
