package io.softverbs.provider.netty;

import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.pattern;

import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.roce.Aeth;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a device does with packets that no working peer sends. */
class UnexpectedPacketsTest {
    private static final byte[] DATA = pattern(1, 100);
    private static final byte[] UNTOUCHED = new byte[End.MEMORY_BYTES];

    private Rig rig;
    private RawUdpPeer peer;
    private End end;

    private void connect(SocketKind kind) throws IOException {
        rig = kind.rig();
        peer = new RawUdpPeer(kind.gid(), rig.first());
        end = peer.connect(rig.end(rig.first(), QueuePairType.RC));
    }

    @AfterEach
    void close() {
        peer.close();
        rig.close();
    }

    @OnEachSocket
    void eachBadPacketIsCountedAndTheConnectionLivesOn(SocketKind kind) throws IOException {
        connect(kind);
        byte[] good = peer.seal(RawUdpPeer.encode(RawUdpPeer.write(end, 0, DATA.length), DATA), 0);

        for (int length : new int[] {0, 1, 15, 4165, 16_000}) {
            assertDropped("drop_malformed", Arrays.copyOf(good, length));
        }
        assertDropped("drop_malformed", peer.seal(Arrays.copyOf(good, 24), 0));
        assertDropped("drop_malformed", peer.seal(Arrays.copyOf(good, good.length - 1), 0));
        assertDropped("drop_malformed", peer.seal(with(good, 0, 0xFF), 0));
        assertDropped("drop_malformed", peer.seal(with(good, 1, 0x41), 0));
        assertDropped("drop_bad_pkey", peer.seal(with(good, 3, 0x12), 0));
        assertDropped("drop_unknown_qp", peer.seal(with(good, 7, good[7] ^ 1), 0));
        assertDropped("drop_wrong_type", peer.seal(with(good, 0, BthOpcode.UC + BthOpcode.WRITE + BthOpcode.ONLY), 0));
        assertDropped("drop_bad_icrc", with(good, 40, good[40] ^ 1));
        assertDropped("drop_bad_icrc", Arrays.copyOf(good, good.length - 4));
        assertDropped(
                "drop_stale",
                peer.seal(
                        RawUdpPeer.encode(new Packet().start(BthOpcode.ACKNOWLEDGE, end.qp.number(), 5), new byte[0]),
                        0));
        try (RawUdpPeer stranger = new RawUdpPeer(kind.gid(), rig.first())) {
            stranger.send(stranger.seal(good.clone(), 0));
            awaitCount("drop_wrong_source", 1);
        }
        assertHolds(end.memory, 0, UNTOUCHED);
        assertSays(String.join("\n", end.soft().warnings()), "wrong ICRC", peer.address);

        peer.send(good);

        peer.expectAcknowledgement(Aeth.ACK, RawUdpPeer.FIRST_PSN);
        assertHolds(end.memory, 0, DATA);
    }

    @OnEachSocket
    void anIcrcWithAnyIpv4IdentificationPasses(SocketKind kind) throws IOException {
        connect(kind);

        peer.send(peer.seal(RawUdpPeer.encode(RawUdpPeer.write(end, 0, DATA.length), DATA), 0xBEEF));

        peer.expectAcknowledgement(Aeth.ACK, RawUdpPeer.FIRST_PSN);
    }

    @OnEachSocket
    void aGapGetsOneNakWithTheExpectedPsn(SocketKind kind) throws IOException {
        connect(kind);
        Packet packet = RawUdpPeer.write(end, 0, DATA.length);
        for (int ahead = 1; ahead <= 3; ahead++) {
            packet.psn = RawUdpPeer.FIRST_PSN + ahead;
            peer.send(packet, DATA);
        }
        peer.expectAcknowledgement(Aeth.SEQUENCE_ERROR, RawUdpPeer.FIRST_PSN);
        assertHolds(end.memory, 0, UNTOUCHED);

        peer.send(RawUdpPeer.write(end, 0, DATA.length), DATA);

        peer.expectAcknowledgement(Aeth.ACK, RawUdpPeer.FIRST_PSN);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        // Opcode, offset in the region, length in the RETH, payload, and the NAK.
        "past the region's end,        0x0A, 65500,  100,  100, 0x62",
        "before the region,            0x0A,    -1,  100,  100, 0x62",
        "more bytes than announced,    0x0A, 65500,   36,  100, 0x61",
        "fewer bytes than announced,   0x0A,     0,  200,  100, 0x61",
        "longer than the path MTU,     0x0A,     0, 2000, 2000, 0x61",
        "a first packet that is short, 0x06,     0, 2000,  100, 0x61",
        "a middle without a first,     0x07,     0,    0, 1024, 0x61",
        "a read past the region's end, 0x0C, 65500,  100,    0, 0x62",
        "a read of 4 GiB,              0x0C,     0, 0xFFFFFFFF, 0, 0x61",
        "a reserved opcode,            0x1F,     0,    0,    0, 0x61",
        "a misaligned atomic,          0x14,     4,    0,    0, 0x61"
    })
    void aWrongRequestGetsItsNakAndTouchesNothing(
            String name, int opcode, long offset, long announced, int payload, int syndrome) throws IOException {
        connect(SocketKind.ipv4("nio"));
        Packet packet = RawUdpPeer.write(end, offset, 0).start(opcode, end.qp.number(), RawUdpPeer.FIRST_PSN);
        packet.dmaLength = announced;
        packet.swapOrAdd = 1;

        peer.send(packet, pattern(2, payload));

        peer.expectAcknowledgement(syndrome, RawUdpPeer.FIRST_PSN);
        end.awaitState(QueuePairState.ERR);
        assertHolds(end.memory, 0, UNTOUCHED);
        Pair other = rig.pair();
        other.b().run(other.b().write(1, other.a().memory, 100));
    }

    private static byte[] with(byte[] datagram, int index, int value) {
        byte[] changed = datagram.clone();
        changed[index] = (byte) value;
        return changed;
    }

    private void assertDropped(String counter, byte[] datagram) throws IOException {
        long before = end.device.counters().get(counter);
        peer.send(datagram);
        awaitCount(counter, before + 1);
    }

    private void awaitCount(String counter, long count) {
        rig.await(counter + " to be " + count, () -> end.device.counters().get(counter) == count);
    }
}
