package io.softverbs.provider.iwarp;

import io.softverbs.api.Errno;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A TCP stream in which every frame that begins is completed: if the socket takes only the start of one, the rest is
 * kept and goes before anything else. After {@link #finish} the stream stays open for a while, until that rest has gone
 * too.
 */
final class FrameStream implements ByteStream.Handler {
    private static final long LINGER_NANOS = 10_000_000_000L;

    final ByteStream socket;

    private final IwarpPort port;
    private final ByteBuffer[] single = {ByteBuffer.allocate(0)};
    private final Timer lingerLimit = new Timer() {
        @Override
        protected void expire() {
            close();
        }
    };
    private @Nullable Handler handler;
    private ByteBuffer unsent = single[0];
    private boolean full;
    private boolean closed;
    private @Nullable String failure;

    /** The handshake, and then the queue pair's transport. The calls are those of {@link ByteStream.Handler}. */
    interface Handler {
        boolean onReadable();

        default void onWritable() {}

        default void onConnected() {}

        default void onConnectFailed(Errno errno, String reason) {}
    }

    FrameStream(IwarpPort port, ByteStream socket, Handler handler) {
        this.port = port;
        this.socket = socket;
        this.handler = handler;
        port.onOpened(this);
        socket.start(this);
    }

    void handTo(Handler newHandler) {
        handler = newHandler;
    }

    /** Returns whether a write must wait. If not, the socket has taken all that was written. */
    boolean isBlocked() {
        return full || failure != null || !port.hca.isUp();
    }

    /** Returns how a read or a write failed, or null if none has. */
    @Nullable
    String failure() {
        return failure;
    }

    /** Reads as {@link ByteStream#read} does; a failure counts as the end. */
    long read(ByteBuffer[] targets, int count) {
        try {
            return socket.read(targets, count);
        } catch (IOException | IllegalStateException e) {
            return fail(e);
        }
    }

    long read(ByteBuffer target) {
        single[0] = target;
        return read(single, 1);
    }

    /** Writes buffers that hold {@code total} bytes, and returns how many of those the socket took. */
    long write(ByteBuffer[] sources, int count, long total) {
        try {
            long written = socket.write(sources, count);
            full = written < total;
            return written;
        } catch (IOException | IllegalStateException e) {
            return Math.max(0, fail(e));
        }
    }

    /** Notes a reset, or what the JDK throws if a region's memory is freed just before the call. */
    private int fail(Exception cause) {
        if (failure == null) {
            failure = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
        }
        return -1;
    }

    /** Sends a whole frame, now or when there is room. */
    void send(ByteBuffer frame) {
        if (!isBlocked()) {
            single[0] = frame;
            write(single, 1, frame.remaining());
        }
        keep(frame, frame.remaining());
    }

    /** Copies bytes from a buffer's position, which go before anything else once the socket has room. */
    void keep(ByteBuffer source, int length) {
        if (length == 0) {
            return;
        }
        int needed = unsent.remaining() + length;
        if (needed > unsent.capacity()) {
            int doubled = Math.min(2 * unsent.capacity(), Fpdu.MAX_BYTES);
            unsent = ByteBuffer.allocate(Math.max(needed, doubled)).put(unsent);
        } else {
            unsent.compact();
        }
        unsent.put(unsent.position(), source, source.position(), length)
                .limit(needed)
                .position(0);
    }

    /** Closes once the socket has taken all that was sent. The handler hears nothing more. */
    void finish() {
        handler = null;
        if (!unsent.hasRemaining() || failure != null) {
            close();
        } else if (!closed && !lingerLimit.isArmed()) {
            port.hca.engine().arm(lingerLimit, LINGER_NANOS);
            port.onLingering(this);
        }
    }

    /** Closes at once. */
    void close() {
        if (!closed) {
            closed = true;
            handler = null;
            port.hca.engine().remove(lingerLimit);
            port.onClosed(this);
            socket.close();
        }
    }

    /**
     * Reads and drops what comes after {@link #finish}, since the peer may read only once it has been able to write.
     */
    private boolean discard() {
        long count = read(port.readBuffer().clear());
        if (count < 0) {
            close();
        }
        return count > 0;
    }

    /** Goes on after the port was down. */
    void resume() {
        socket.setReading(true);
        if (!full) {
            onWritable();
        }
    }

    @Override
    public void onConnected() {
        if (handler != null) {
            handler.onConnected();
        }
    }

    @Override
    public void onConnectFailed(Errno errno, String reason) {
        if (handler != null) {
            handler.onConnectFailed(errno, reason);
        }
    }

    @Override
    public boolean onReadable() {
        if (!port.hca.isUp()) {
            socket.setReading(false);
            return false;
        }
        return handler != null ? handler.onReadable() : discard();
    }

    @Override
    public void onWritable() {
        full = false;
        if (unsent.hasRemaining() && !isBlocked()) {
            single[0] = unsent;
            write(single, 1, unsent.remaining());
        }
        if (handler != null) {
            handler.onWritable();
        } else {
            finish();
        }
    }
}
