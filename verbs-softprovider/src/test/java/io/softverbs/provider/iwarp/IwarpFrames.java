package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.MemoryRegion;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32C;

/** Builds and splits iWARP frames without the product's codec, so that tests check it against something else. */
final class IwarpFrames {
    static final int WRITE = 0;
    static final int READ_REQUEST = 1;
    static final int READ_RESPONSE = 2;
    static final int SEND = 3;
    static final int TERMINATE = 7;

    private IwarpFrames() {}

    static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex.replace(" ", ""));
    }

    static byte[] join(byte[]... parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        for (byte[] part : parts) {
            joined.writeBytes(part);
        }
        return joined.toByteArray();
    }

    /** Returns an MPA request, given the bytes from its flags on. */
    static byte[] request(String hex) {
        return join("MPA ID Req Frame".getBytes(StandardCharsets.US_ASCII), bytes(hex));
    }

    static byte[] reply(String hex) {
        return join("MPA ID Rep Frame".getBytes(StandardCharsets.US_ASCII), bytes(hex));
    }

    static byte[] tagged(int opcode, boolean last, int key, long address, byte[] payload) {
        return frame(
                last ? 0xC1 : 0x81, opcode, ByteBuffer.allocate(12).putInt(key).putLong(address), payload);
    }

    static byte[] untagged(int opcode, boolean last, int queue, int sequence, int offset, byte[] payload) {
        ByteBuffer header =
                ByteBuffer.allocate(16).putInt(0).putInt(queue).putInt(sequence).putInt(offset);
        return frame(last ? 0x41 : 0x01, opcode, header, payload);
    }

    private static byte[] frame(int control, int opcode, ByteBuffer header, byte[] payload) {
        int length = 2 + header.capacity() + payload.length;
        return ByteBuffer.allocate(frameLength(length))
                .putChar((char) length)
                .put((byte) control)
                .put((byte) (0x40 | opcode))
                .put(header.flip())
                .put(payload)
                .array();
    }

    static int frameLength(int segmentLength) {
        return (2 + segmentLength + 3) / 4 * 4 + 4;
    }

    static byte[] send(int sequence, byte[] payload) {
        return untagged(SEND, true, 0, sequence, 0, payload);
    }

    static byte[] write(MemoryRegion target, long offset, byte[] payload) {
        return tagged(WRITE, true, target.remoteKey(), target.address() + offset, payload);
    }

    /** Returns a Read Request whose sink is address 0x1000 of key 0x55. */
    static byte[] read(int sequence, int key, long address, long length) {
        ByteBuffer body = ByteBuffer.allocate(28).putInt(0x55).putLong(0x1000).putInt((int) length);
        return untagged(
                READ_REQUEST,
                true,
                1,
                sequence,
                0,
                body.putInt(key).putLong(address).array());
    }

    /**
     * Returns an Atomic Request with identifier 0x77; the operands are the value, its mask, the compare and its mask.
     */
    static byte[] atomic(int sequence, int operation, int key, long address, long... operands) {
        ByteBuffer body = ByteBuffer.allocate(52)
                .putInt(operation)
                .putInt(0x77)
                .putInt(key)
                .putLong(address);
        body.asLongBuffer().put(operands);
        return untagged(0xA, true, 1, sequence, 0, body.array());
    }

    static byte[] terminate(byte[] payload) {
        return untagged(TERMINATE, true, 2, 1, 0, payload);
    }

    /** Returns a copy with one byte replaced. */
    static byte[] with(byte[] frame, int index, int value) {
        byte[] changed = frame.clone();
        changed[index] = (byte) value;
        return changed;
    }

    static byte[] withCrc(byte[] frame) {
        CRC32C crc = new CRC32C();
        crc.update(frame, 0, frame.length - 4);
        return ByteBuffer.wrap(frame.clone())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(frame.length - 4, (int) crc.getValue())
                .array();
    }

    static int opcode(byte[] frame) {
        return frame[3] & 0x0F;
    }

    static boolean isLast(byte[] frame) {
        return (frame[2] & 0x40) != 0;
    }

    static byte[] payload(byte[] frame) {
        return Arrays.copyOfRange(
                frame, frame[2] < 0 ? 16 : 20, 2 + ByteBuffer.wrap(frame).getChar());
    }

    /** Cuts a whole stream into its MPA frame and its FPDUs. */
    static List<byte[]> split(byte[] stream) {
        ByteBuffer view = ByteBuffer.wrap(stream);
        List<byte[]> frames = new ArrayList<>();
        for (int at = 0; at < stream.length; at += frames.get(frames.size() - 1).length) {
            int length = at == 0 ? 20 + view.getChar(18) : frameLength(view.getChar(at));
            assertTrue(at + length <= stream.length, "the stream ends within a frame");
            frames.add(Arrays.copyOfRange(stream, at, at + length));
        }
        return frames;
    }
}
