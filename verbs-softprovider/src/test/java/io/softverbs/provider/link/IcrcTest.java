package io.softverbs.provider.link;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Gid;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class IcrcTest {
    private static final Peer SOURCE = new Peer(Gid.parse("192.0.2.1"), 49152);
    private static final Peer DESTINATION = new Peer(Gid.parse("192.0.2.2"), Peer.ROCE_PORT);

    private final Icrc icrc = new Icrc();

    @Test
    void givesTheKnownValueAndLeavesTheBufferAlone() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(40).position(1).limit(30);
        buffer.put(3, HexFormat.of().parseHex("0400ffff000000118000000170696e67"));

        icrc.append(buffer, 3, 16, SOURCE, DESTINATION, 0);

        assertEquals(0x0b752629, buffer.getInt(19));
        assertEquals(List.of(1, 30), List.of(buffer.position(), buffer.limit()));
    }

    @ParameterizedTest
    @MethodSource("io.softverbs.provider.link.Pcap#roceCaptures")
    void agreesWithLinuxOnEveryCapturedPacket(String capture) {
        List<Pcap.Packet> packets = Pcap.roce(capture);
        assertFalse(packets.isEmpty());
        for (Pcap.Packet packet : packets) {
            int length = packet.payload().length - Icrc.BYTES;
            ByteBuffer copy = ByteBuffer.allocate(length + Icrc.BYTES).put(0, packet.payload(), 0, length);

            icrc.append(copy, 0, length, packet.source(), packet.destination(), packet.identification());

            assertArrayEquals(packet.payload(), copy.array());
            assertTrue(icrc.matches(copy, 0, length, packet.source(), packet.destination(), packet.identification()));
            assertTrue(icrc.matchesAny(copy, 0, length, packet.source(), packet.destination(), 0));
        }
    }

    @Test
    void doesNotDependOnThePacketsBefore() {
        SplittableRandom random = new SplittableRandom(1);
        ByteBuffer buffer = ByteBuffer.allocate(40);
        random.nextBytes(buffer.array());
        for (int i = 0; i < 1000; i++) {
            int length = random.nextBoolean() ? 16 : 32;
            Peer source = random.nextBoolean() ? SOURCE : DESTINATION;
            Peer destination = random.nextBoolean() ? SOURCE : DESTINATION;
            int identification = random.nextInt(512);

            icrc.append(buffer, 0, length, source, destination, identification);

            assertTrue(new Icrc().matches(buffer, 0, length, source, destination, identification));
        }
    }

    @Test
    void findsTheHiddenIdentificationAtEveryLength() {
        SplittableRandom random = new SplittableRandom(1);
        ByteBuffer buffer = ByteBuffer.allocate(PacketLink.MAX_PACKET + Icrc.BYTES);
        random.nextBytes(buffer.array());
        for (int length = Icrc.MIN_PACKET; length <= PacketLink.MAX_PACKET; length++) {
            icrc.append(buffer, 0, length, SOURCE, DESTINATION, random.nextInt(1, 1 << 16));

            assertFalse(icrc.matches(buffer, 0, length, SOURCE, DESTINATION, 0));
            assertTrue(icrc.matchesAny(buffer, 0, length, SOURCE, DESTINATION, 0), "length " + length);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce-ud-pingpong", "roce-rc-pingpong-ipv6"})
    void noticesEachFlippedBitOutsideTheCongestionByte(String capture) {
        Pcap.Packet packet = Pcap.roce(capture).get(0);
        int length = packet.payload().length - Icrc.BYTES;
        for (int bit = 0; bit < 8 * packet.payload().length; bit++) {
            byte[] damaged = packet.payload().clone();
            damaged[bit / 8] ^= (byte) (1 << bit % 8);

            boolean passes =
                    icrc.matchesAny(ByteBuffer.wrap(damaged), 0, length, packet.source(), packet.destination(), 0);

            assertEquals(bit / 8 == 4, passes, "bit " + bit);
        }
    }
}
