package io.softverbs.provider.roce;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Pcap;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the codec to what Linux's rxe sent. */
class CapturedPacketsTest {
    @ParameterizedTest
    @MethodSource("io.softverbs.provider.link.Pcap#roceCaptures")
    void everyPacketDecodesAndEncodesToTheSameBytesAndIcrc(String capture) {
        List<Pcap.Packet> captured = Pcap.roce(capture);
        assertFalse(captured.isEmpty());
        for (Pcap.Packet original : captured) {
            Packet packet = decode(original);
            byte[] encoded = new byte[packet.length() + Icrc.BYTES];
            Arrays.fill(encoded, (byte) 0xA5);
            ByteBuffer buffer = ByteBuffer.wrap(encoded);

            buffer.put(packet.encode(buffer, 0), original.payload(), packet.payloadIndex, packet.payloadLength);
            new Icrc()
                    .append(
                            buffer,
                            0,
                            packet.length(),
                            original.source(),
                            original.destination(),
                            original.identification());

            assertArrayEquals(original.payload(), encoded);
        }
    }

    @Test
    void aPingOf2501BytesIsThreePacketsWithConsecutivePsns() {
        List<Pcap.Packet> captured = Pcap.roce("roce-rc-pingpong");
        List<Packet> ping = captured.stream()
                .filter(packet -> packet.source().equals(captured.get(0).source()))
                .map(CapturedPacketsTest::decode)
                .limit(3)
                .toList();

        assertEquals(
                List.of(BthOpcode.FIRST, BthOpcode.MIDDLE, BthOpcode.LAST),
                ping.stream().map(packet -> packet.opcode).toList());
        assertEquals(
                List.of(1024, 1024, 453),
                ping.stream().map(packet -> packet.payloadLength).toList());
        assertEquals(
                List.of(0, 1, 2),
                ping.stream().map(packet -> packet.psn - ping.get(0).psn).toList());
        assertTrue(ping.get(2).ackRequest);
    }

    @Test
    void rpingReadsTheSizeThatItWasGiven() {
        List<Long> lengths = Pcap.roce("roce-rping").stream()
                .map(CapturedPacketsTest::decode)
                .filter(packet -> packet.opcode == BthOpcode.READ_REQUEST)
                .map(packet -> packet.dmaLength)
                .toList();

        assertEquals(List.of(9001L, 9001L), lengths);
    }

    private static Packet decode(Pcap.Packet captured) {
        Packet packet = new Packet();
        assertTrue(packet.decode(ByteBuffer.wrap(captured.payload()), 0, captured.payload().length - Icrc.BYTES));
        return packet;
    }
}
