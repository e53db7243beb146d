package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.softverbs.provider.link.Pcap;
import io.softverbs.provider.testing.Expect;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The streams that Linux's siw sent to itself. */
class CaptureTest {
    private static List<byte[]> framesOf(String capture, int direction) {
        return IwarpFrames.split(Pcap.streams(Pcap.load(capture)).get(direction));
    }

    @ParameterizedTest
    @CsvSource({"iwarp-rping, 0, 23", "iwarp-rping, 1, 013", "iwarp-ucmatose, 0, 3", "iwarp-ucmatose, 1, 3"})
    void everyFrameEncodesBackToItsBytes(String capture, int direction, String opcodes) {
        List<byte[]> frames = framesOf(capture, direction);
        ByteBuffer handshake = ByteBuffer.allocate(frames.get(0).length).put(frames.get(0));
        assertNull(MpaFrame.findFault(handshake, direction == 1));
        assertEquals(
                ByteBuffer.wrap(frames.get(0)),
                MpaFrame.decode(handshake, direction == 1).encode());

        Set<Integer> seen = new TreeSet<>();
        for (byte[] frame : frames.subList(1, frames.size())) {
            Fpdu header = new Fpdu();
            header.decode(ByteBuffer.wrap(frame), 0);
            header.decodeBody(ByteBuffer.wrap(frame), header.headerBytes());
            ByteBuffer encoded = ByteBuffer.allocate(header.frameBytes());
            int at = header.encode(encoded, 0);
            if (Fpdu.carriesData(header.opcode)) {
                encoded.put(at, IwarpFrames.payload(frame));
            }
            header.encodeBody(encoded, at);
            header.seal(encoded, at + header.payloadLength, null);
            assertArrayEquals(frame, encoded.array());
            seen.add(header.opcode);
        }
        assertEquals(opcodes, seen.stream().map(String::valueOf).collect(Collectors.joining()));
    }

    @ParameterizedTest
    @CsvSource({"iwarp-rping, 0", "iwarp-rping, 1", "iwarp-ucmatose, 0", "iwarp-ucmatose, 1"})
    void aCapturedStreamParsesWhenCutAtEveryByte(String capture, int direction) {
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            new Replay(fixture, framesOf(capture, direction), false).runWithEveryCut();
        }
    }

    /** The captures have only frames of one TCP segment, and no CRC. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void largeFramesParseWhenCutAtEveryByte(boolean crc) {
        List<byte[]> frames = List.of(
                IwarpFrames.request(crc ? "50 02 0004 0004 0004" : "10 02 0004 0004 0004"),
                IwarpFrames.untagged(IwarpFrames.SEND, false, 0, 1, 0, Expect.pattern(1, 2101)),
                IwarpFrames.tagged(IwarpFrames.WRITE, true, 0, 0, Expect.pattern(2, 2202)),
                IwarpFrames.untagged(IwarpFrames.SEND, true, 0, 1, 2101, Expect.pattern(3, 5)),
                IwarpFrames.read(1, 0, 0, 10),
                IwarpFrames.tagged(IwarpFrames.READ_RESPONSE, true, 0, 0, Expect.pattern(4, 2303)),
                IwarpFrames.send(2, new byte[0]));
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            new Replay(fixture, frames, crc).runWithEveryCut();
        }
    }
}
