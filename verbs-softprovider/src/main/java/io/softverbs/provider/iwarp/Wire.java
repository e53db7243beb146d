package io.softverbs.provider.iwarp;

import io.softverbs.api.Errno;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A byte stream that is only ever left at the end of a frame: it keeps what the socket refuses of a frame that has
 * begun. Once finished it lingers until that has gone too.
 */
final class Wire extends Timer implements ByteStream.Handler {
    private static final long LINGER_NANOS = 10_000_000_000L;

    final ByteStream stream;

    private final IwarpPort port;
    private final ByteBuffer[] single = {ByteBuffer.allocate(0)};
    private ByteStream.@Nullable Handler user;
    private ByteBuffer backlog = single[0];
    private boolean full;

    private boolean closed;
    private @Nullable String failure;

    Wire(IwarpPort port, ByteStream stream, ByteStream.Handler user) {
        this.port = port;
        this.stream = stream;
        this.user = user;
        port.wires.add(this);
        stream.start(this);
    }

    void handTo(ByteStream.Handler newUser) {
        user = newUser;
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
            return stream.read(targets, count);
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
            long written = stream.write(sources, count);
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
        int needed = backlog.remaining() + length;
        if (needed > backlog.capacity()) {
            int doubled = Math.min(2 * backlog.capacity(), Fpdu.MAX_BYTES);
            backlog = ByteBuffer.allocate(Math.max(needed, doubled)).put(backlog);
        } else {
            backlog.compact();
        }
        backlog.put(backlog.position(), source, source.position(), length)
                .limit(needed)
                .position(0);
    }

    /** Closes once the socket has taken all that was sent. The user hears nothing more. */
    void finish() {
        user = null;
        if (!backlog.hasRemaining() || failure != null) {
            close();
        } else if (!closed && !isArmed()) {
            port.hca.engine().arm(this, LINGER_NANOS);
            port.onLingering(this);
        }
    }

    /** Closes at once. */
    void close() {
        if (!closed) {
            closed = true;
            user = null;
            port.hca.engine().remove(this);
            port.onClosed(this);
            stream.close();
        }
    }

    /** Reads on while it lingers, since the peer may be waiting for room too. */
    private boolean discard() {
        long count = read(port.inbox().clear());
        if (count < 0) {
            close();
        }
        return count > 0;
    }

    /** Goes on after the port was down. */
    void resume() {
        stream.setReading(true);
        if (!full) {
            onWritable();
        }
    }

    @Override
    protected void expire() {
        close();
    }

    @Override
    public void onConnected() {
        if (user != null) {
            user.onConnected();
        }
    }

    @Override
    public void onConnectFailed(Errno errno, String reason) {
        if (user != null) {
            user.onConnectFailed(errno, reason);
        }
    }

    @Override
    public boolean onReadable() {
        if (!port.hca.isUp()) {
            stream.setReading(false);
            return false;
        }
        return user != null ? user.onReadable() : discard();
    }

    @Override
    public void onWritable() {
        full = false;
        if (backlog.hasRemaining() && !isBlocked()) {
            single[0] = backlog;
            write(single, 1, backlog.remaining());
        }
        if (user != null) {
            user.onWritable();
        } else {
            finish();
        }
    }
}
