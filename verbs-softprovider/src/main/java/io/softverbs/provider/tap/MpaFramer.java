package io.softverbs.provider.tap;

import io.softverbs.api.Gid;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.link.Peer;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/** Cuts one direction of a TCP connection into its MPA request or reply and the FPDUs that follow. */
final class MpaFramer {
    static final int HANDSHAKE_HEADER = 20;
    private static final int LENGTH_BYTES = 2;
    private static final int CRC_BYTES = 4;

    private final Engine engine;
    private final PacketObservers observers;
    private final Peer from;
    private final Peer to;
    private final boolean outgoing;
    private ByteBuffer frame = ByteBuffer.allocate(HANDSHAKE_HEADER);
    private boolean handshake = true;
    private boolean sized;

    MpaFramer(
            Engine engine, PacketObservers observers, InetSocketAddress from, InetSocketAddress to, boolean outgoing) {
        this.engine = engine;
        this.observers = observers;
        this.from = new Peer(Gid.of(from.getAddress()), from.getPort());
        this.to = new Peer(Gid.of(to.getAddress()), to.getPort());
        this.outgoing = outgoing;
    }

    /** Tells "MPA ID Req Frame" from "MPA ID Rep Frame". */
    static boolean isRequest(CapturedPacket frame) {
        return frame.kind() == WirePacket.Kind.CONNECTION && frame.data()[9] == 'q';
    }

    /** Takes the bytes between two indexes of a buffer. */
    void feed(ByteBuffer bytes, int start, int end) {
        for (int at = start; at < end; ) {
            int step = Math.min(end - at, frame.remaining());
            bytes.get(at, frame.array(), frame.position(), step);
            frame.position(frame.position() + step);
            at += step;
            if (!frame.hasRemaining() && !sized) {
                sized = true;
                frame = ByteBuffer.allocate(wholeLength()).put(frame.array());
            }
            if (!frame.hasRemaining()) {
                observers.show(CapturedPacket.ofIwarp(engine.now(), from, to, outgoing, frame.array(), handshake));
                frame = ByteBuffer.allocate(LENGTH_BYTES);
                handshake = false;
                sized = false;
            }
        }
    }

    private int wholeLength() {
        int length = frame.getChar(frame.capacity() - LENGTH_BYTES);
        return handshake ? HANDSHAKE_HEADER + length : (LENGTH_BYTES + length + 3 & -4) + CRC_BYTES;
    }
}
