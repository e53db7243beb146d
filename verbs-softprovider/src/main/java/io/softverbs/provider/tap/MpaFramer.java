package io.softverbs.provider.tap;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.iwarp.Fpdu;
import io.softverbs.provider.iwarp.MpaFrame;
import io.softverbs.provider.link.Peer;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;

/** Cuts one direction of a TCP connection into its MPA request or reply and the FPDUs that follow. */
final class MpaFramer {
    private final Engine engine;
    private final PacketObservers observers;
    private final Peer from;
    private final Peer to;
    private final boolean outgoing;
    private ByteBuffer frame = ByteBuffer.allocate(MpaFrame.HEADER_BYTES);
    private boolean handshake = true;
    // Until this is set, the buffer has room only for the part of the frame that tells its length.
    private boolean sized;

    MpaFramer(
            Engine engine, PacketObservers observers, InetSocketAddress from, InetSocketAddress to, boolean outgoing) {
        this.engine = engine;
        this.observers = observers;
        this.from = new Peer(Gid.of(from.getAddress()), from.getPort());
        this.to = new Peer(Gid.of(to.getAddress()), to.getPort());
        this.outgoing = outgoing;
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
                frame = ByteBuffer.allocate(handshake ? MpaFrame.length(frame) : Fpdu.length(frame))
                        .put(frame.array());
            }
            if (!frame.hasRemaining()) {
                observers.show(CapturedPacket.ofIwarp(engine.now(), from, to, outgoing, frame.array(), handshake));
                frame = ByteBuffer.allocate(Fpdu.LENGTH_BYTES);
                handshake = false;
                sized = false;
            }
        }
    }
}
