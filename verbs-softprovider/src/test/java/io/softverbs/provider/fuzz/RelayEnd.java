package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Errno;
import io.softverbs.provider.link.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** One end of a relayed TCP connection. It cuts what its device sends into frames, and sends it any bytes. */
final class RelayEnd implements ByteStream.Handler {
    static final int MPA_HEADER_BYTES = 20;

    final Application application;
    /** What the device has sent and the relay has not passed on. The first of all is the MPA request or reply. */
    final Deque<byte[]> frames = new ArrayDeque<>();

    final List<byte[]> seen = new ArrayList<>();
    final ByteStream stream;
    RelayEnd opposite;

    private final ByteBuffer[] incoming = {ByteBuffer.allocate(2 * GuardedRegions.REGION_BYTES)};
    private final Deque<ByteBuffer> outgoing = new ArrayDeque<>();
    private boolean open;

    RelayEnd(Application application, ByteStream stream, boolean connected) {
        this.application = application;
        this.stream = stream;
        open = connected;
        stream.start(this);
    }

    /** Returns the length of a frame whose first two bytes hold this length: with them, padding and the CRC. */
    static int frameBytes(int announced) {
        return (Short.BYTES + announced + 3 & -4) + Integer.BYTES;
    }

    void send(byte[] bytes, int from, int to) {
        outgoing.add(ByteBuffer.wrap(bytes, from, to - from));
        onWritable();
    }

    void close() {
        open = false;
        stream.close();
    }

    @Override
    public void onConnected() {
        open = true;
        onWritable();
    }

    @Override
    public void onConnectFailed(Errno errno, String reason) {
        throw new AssertionError("the listener has gone: " + reason);
    }

    @Override
    public boolean onReadable() {
        ByteBuffer bytes = incoming[0];
        long count;
        try {
            count = stream.read(incoming, 1);
        } catch (IOException e) {
            count = -1;
        }
        if (count < 0) {
            close();
        }
        while (bytes.position() >= MPA_HEADER_BYTES) {
            int length = seen.isEmpty() ? MPA_HEADER_BYTES + bytes.getChar(18) : frameBytes(bytes.getChar(0));
            assertTrue(length <= bytes.capacity(), "the device sent a frame that is longer than any region");
            if (bytes.position() < length) {
                break;
            }
            byte[] frame = new byte[length];
            bytes.flip().get(frame).compact();
            application.host.memory.assertNoSecretIn(ByteBuffer.wrap(frame));
            frames.add(frame);
            seen.add(frame);
        }
        return count != 0;
    }

    @Override
    public void onWritable() {
        try {
            while (open && !outgoing.isEmpty()) {
                stream.write(new ByteBuffer[] {outgoing.peek()}, 1);
                if (outgoing.peek().hasRemaining()) {
                    return;
                }
                outgoing.remove();
            }
        } catch (IOException e) {
            close();
        }
    }
}
