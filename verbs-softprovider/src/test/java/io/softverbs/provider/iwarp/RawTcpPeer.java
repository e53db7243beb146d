package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.provider.testing.Expect;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The other end of a stream, played by a test. */
abstract class RawTcpPeer {
    abstract void send(byte[] bytes);

    /** Returns that many bytes, or fewer if the stream ends. */
    abstract byte[] read(int count);

    /** Sends the end of the stream, and goes on reading. */
    abstract void finish();

    final byte[] readHandshake() {
        byte[] header = readAll(20);
        return IwarpFrames.join(header, readAll(ByteBuffer.wrap(header).getChar(18)));
    }

    final byte[] readFrame() {
        byte[] length = readAll(2);
        return IwarpFrames.join(
                length, readAll(IwarpFrames.frameLength(ByteBuffer.wrap(length).getChar()) - 2));
    }

    private byte[] readAll(int count) {
        byte[] bytes = read(count);
        assertEquals(count, bytes.length, "the stream ended early");
        return bytes;
    }

    /** Asserts that a Terminate with this layer, type and code ends the stream, and returns its payload. */
    final byte[] assertTerminated(int code) {
        byte[] frame = readFrame();
        assertEquals(IwarpFrames.TERMINATE, IwarpFrames.opcode(frame));
        byte[] payload = IwarpFrames.payload(frame);
        assertArrayEquals(
                Arrays.copyOf(IwarpFrames.terminate(payload), frame.length - 4),
                Arrays.copyOf(frame, frame.length - 4));
        assertEquals(Expect.hex(code), Expect.hex(ByteBuffer.wrap(payload).getChar()));
        assertClosed();
        return payload;
    }

    final void assertClosed() {
        assertArrayEquals(new byte[0], read(1), "the stream goes on");
    }
}
