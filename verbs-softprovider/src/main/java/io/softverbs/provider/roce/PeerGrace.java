package io.softverbs.provider.roce;

import io.softverbs.provider.link.PacketLink;

/**
 * Puts a timeout off while the link can see that the peer has not yet had its turn. A loopback peer whose thread has lost
 * its core, or stands at a breakpoint, is late and not silent.
 */
final class PeerGrace {

    /** How long to wait before asking again. */
    static final long NANOS = 200_000;

    // One cycle may be under way, the next takes the packets, a third acknowledges them, and a fourth is this device's.
    private static final int CYCLES = 4;

    private final RoceConnection connection;
    private long progress = PacketLink.NOTHING_UNDER_WAY;
    private int cycles;

    PeerGrace(RoceConnection connection) {
        this.connection = connection;
    }

    /** Returns whether the timer that has just expired is to be armed again for {@link #NANOS}. */
    boolean extendsTimeout() {
        long latest = connection.port.transmitter.link().progressOf(connection.peer);
        cycles += latest == progress ? 0 : 1;
        progress = latest;
        if (latest != PacketLink.NOTHING_UNDER_WAY && cycles <= CYCLES) {
            return true;
        }
        reset();
        return false;
    }

    /** Starts afresh, for a new wait. */
    void reset() {
        progress = PacketLink.NOTHING_UNDER_WAY;
        cycles = 0;
    }
}
