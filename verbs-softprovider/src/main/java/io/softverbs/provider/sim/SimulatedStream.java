package io.softverbs.provider.sim;

import io.softverbs.api.Errno;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a simulated connection. What it is sent arrives in pieces of random size, each at a time of its own, and
 * counts against a bounded buffer until it is read. As a timer, it lets the next piece arrive.
 */
final class SimulatedStream extends Timer implements ByteStream {
    private static final int MAX_PIECE = 16 * 1024;
    private static final int MAX_TINY_PIECE = 24;
    private static final long REMINDER_NANOS = 1_000_000;
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    private enum Signal {
        CONNECTED,
        DATA,
        END,
        RESET,
        STALL
    }

    private record Piece(Signal signal, ByteBuffer bytes, long arrival) {}

    final SimulatedTcp.Host host;

    private final SimulatedTcp network;
    private final Medium medium;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private final Deque<Piece> coming = new ArrayDeque<>();
    private final Deque<ByteBuffer> arrived = new ArrayDeque<>();
    private final Notifier notifier = new Notifier();
    private @Nullable SimulatedStream peer;
    private @Nullable Handler handler;
    private long lastArrival;
    // Sent to this end and not yet read.
    private int buffered;
    private boolean reading = true;
    private boolean wantsToWrite;
    private boolean ended;
    private boolean endWasRead;
    private boolean reset;
    private boolean closed;
    private boolean crashed;
    private boolean resetsPeer;

    SimulatedStream(SimulatedTcp network, SimulatedTcp.Host host, InetSocketAddress local, InetSocketAddress remote) {
        this.network = network;
        this.host = host;
        this.local = local;
        this.remote = remote;
        medium = network.medium;
        host.streams.add(this);
    }

    void establish(SimulatedStream server) {
        peer = server;
        server.peer = this;
        signal(Signal.CONNECTED);
    }

    void refuse(Errno errno, String reason) {
        close();
        Objects.requireNonNull(handler).onConnectFailed(errno, reason);
    }

    boolean isClosed() {
        return closed;
    }

    /** Resets the connection: the peer first gets what is on its way, and this end does not. */
    void abort() {
        if (peer != null) {
            peer.signal(Signal.RESET);
            reset = true;
            notifier.soon();
        }
    }

    void resume(boolean stalls) {
        if (stalls) {
            coming.removeIf(piece -> piece.signal == Signal.STALL);
        }
        awaitNext();
    }

    /** Sends this end something that has no bytes. */
    private void signal(Signal signal) {
        expect(signal, NO_BYTES, medium.delay(Objects.requireNonNull(peer).host.gid, host.gid));
    }

    /** Ends as when the host loses power: the peer is told nothing, and what it sends is not taken. */
    void crash() {
        crashed = true;
        closed = true;
        medium.engine.remove(notifier);
        medium.engine.remove(this);
    }

    /** The host is back, and knows nothing of the connection: it answers whatever the peer sends with a reset. */
    void onRestart() {
        resetsPeer = true;
        awaitNext();
    }

    private void expect(Signal signal, ByteBuffer bytes, long nanos) {
        lastArrival = Math.max(lastArrival + 1, medium.engine.now() + nanos);
        medium.expectArrival(lastArrival - medium.engine.now());
        buffered += bytes.remaining();
        coming.addLast(new Piece(signal, bytes, lastArrival));
        if (coming.size() == 1) {
            awaitNext();
        }
    }

    private void awaitNext() {
        Piece next = coming.peekFirst();
        if (next != null) {
            medium.engine.arm(this, Math.max(1, next.arrival - medium.engine.now()));
        }
    }

    @Override
    protected void expire() {
        Piece piece = coming.peekFirst();
        SimulatedStream sender = Objects.requireNonNull(peer);
        if (crashed) {
            if (resetsPeer && piece != null) {
                resetsPeer = false;
                sender.signal(Signal.RESET);
            }
            return;
        }
        if (piece == null || piece.signal == Signal.STALL || (!closed && medium.separates(sender.host.gid, host.gid))) {
            return;
        }
        coming.removeFirst();
        awaitNext();
        if (closed || ended || reset) {
            consumed(piece.bytes.remaining());
            // A reset after the end of the stream still fails writes.
            reset |= piece.signal == Signal.RESET;
        } else if (piece.signal == Signal.CONNECTED) {
            Objects.requireNonNull(handler).onConnected();
        } else if (piece.signal == Signal.DATA) {
            arrived.addLast(piece.bytes);
        } else {
            ended = piece.signal == Signal.END;
            reset = piece.signal == Signal.RESET;
        }
        notifier.soon();
    }

    private void consumed(int bytes) {
        buffered -= bytes;
        if (bytes > 0 && peer != null && peer.wantsToWrite) {
            peer.notifier.soon();
        }
    }

    @Override
    public long read(ByteBuffer[] targets, int count) throws IOException {
        if (arrived.isEmpty() && (ended || reset)) {
            endWasRead = true;
            if (!ended) {
                throw new IOException("Connection reset");
            }
            return -1;
        }
        int total = 0;
        for (int i = 0; i < count; i++) {
            while (targets[i].hasRemaining() && !arrived.isEmpty()) {
                total += move(arrived.getFirst(), targets[i]);
                if (!arrived.getFirst().hasRemaining()) {
                    arrived.removeFirst();
                }
            }
        }
        consumed(total);
        return total;
    }

    private static int move(ByteBuffer source, ByteBuffer target) {
        int step = Math.min(source.remaining(), target.remaining());
        target.put(target.position(), source, source.position(), step).position(target.position() + step);
        source.position(source.position() + step);
        return step;
    }

    @Override
    public long write(ByteBuffer[] sources, int count) throws IOException {
        if (reset || crashed || peer == null) {
            throw new IOException("Connection reset");
        }
        long offered = 0;
        for (int i = 0; i < count; i++) {
            offered += sources[i].remaining();
        }
        ByteBuffer taken = ByteBuffer.allocate((int) Math.min(offered, room(peer)));
        for (int i = 0; i < count; i++) {
            move(sources[i], taken);
        }
        wantsToWrite |= taken.capacity() < offered;
        for (int at = 0; at < taken.capacity() && !reset; ) {
            at += sendPiece(peer, taken.slice(at, taken.capacity() - at));
        }
        return taken.capacity();
    }

    private int room(SimulatedStream receiver) {
        return Math.max(0, network.bufferBytes - receiver.buffered);
    }

    /** Sends some of the bytes, or applies the fault that is due before them, and returns how many went. */
    private int sendPiece(SimulatedStream receiver, ByteBuffer bytes) {
        StreamFault fault = host.fault;
        if (fault != null && host.bytesBeforeFault == 0) {
            host.fault = null;
            switch (fault) {
                case CUT -> receiver.signal(Signal.END);
                case STALL -> receiver.signal(Signal.STALL);
                case RESET -> abort();
                case CORRUPT -> bytes.put(0, (byte) (bytes.get(0) ^ 1 << medium.random.nextInt(Byte.SIZE)));
            }
            return 0;
        }
        int bound = medium.random.nextBoolean() ? MAX_TINY_PIECE : MAX_PIECE;
        int length = Math.min(bytes.capacity(), 1 + medium.random.nextInt(bound));
        if (fault != null) {
            length = (int) Math.min(length, host.bytesBeforeFault);
            host.bytesBeforeFault -= length;
        }
        receiver.expect(Signal.DATA, bytes.limit(length), medium.transit(host.gid, receiver.host.gid, length));
        return length;
    }

    @Override
    public void start(Handler handler) {
        this.handler = handler;
        notifier.soon();
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public void setReading(boolean reading) {
        if (reading && !this.reading) {
            notifier.askAgain = true;
            notifier.soon();
        }
        this.reading = reading;
    }

    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        host.forget(this);
        medium.engine.remove(notifier);
        if (peer != null) {
            peer.signal(Signal.END);
            resume(true);
        }
        while (!arrived.isEmpty()) {
            consumed(arrived.removeFirst().remaining());
        }
    }

    /** Makes the calls back, outside of any call to the stream. */
    private final class Notifier extends Timer {
        private boolean askAgain;

        void soon() {
            if (!closed) {
                medium.engine.arm(this, 0);
            }
        }

        @Override
        protected void expire() {
            if (handler == null || peer == null) {
                return;
            }
            if (wantsToWrite && (reset || room(peer) > 0)) {
                wantsToWrite = false;
                handler.onWritable();
            }
            // As on a socket, a handler that found something is asked again.
            askAgain = (isReadable() || (askAgain && reading && !closed)) && handler.onReadable();
            if (askAgain) {
                soon();
            } else if (isReadable() && !isArmed()) {
                // A handler that reads nothing must not stop the clock.
                medium.engine.arm(this, REMINDER_NANOS);
            }
        }

        private boolean isReadable() {
            return reading && !closed && (!arrived.isEmpty() || ((ended || reset) && !endWasRead));
        }
    }
}
