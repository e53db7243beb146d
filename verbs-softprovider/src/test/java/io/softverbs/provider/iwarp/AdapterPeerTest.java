package io.softverbs.provider.iwarp;

import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.provider.iwarp.IwarpFrames.bytes;
import static io.softverbs.provider.iwarp.IwarpFrames.reply;
import static io.softverbs.provider.iwarp.IwarpFrames.request;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.Verbs;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Scripted peers that insist on what the drivers of iWARP adapters insist on, and Linux's siw forgives. */
class AdapterPeerTest {
    private static final byte[] EMPTY_READ =
            bytes("002e 4141 00000000 00000001 00000001 00000000 00000001 0000000000000000"
                    + "00000000 00000001 0000000000000000 00000000");
    private static final byte[] EMPTY_READ_RESPONSE =
            IwarpFrames.tagged(IwarpFrames.READ_RESPONSE, true, 1, 0, new byte[0]);

    private ScriptedFixture fixture = new ScriptedFixture("");

    @AfterEach
    void close() {
        fixture.close();
    }

    private void reopen(String options, int segmentBytes) {
        fixture.close();
        fixture = new ScriptedFixture(options, segmentBytes);
    }

    /** Connects an end to a peer whose reply has this word of depths and flags. */
    private ScriptedFixture.Peer connect(End end, String depths) {
        RawTcpPeer peer = fixture.connect(end, new ConnectionParameters()).peer();
        peer.readHandshake();
        peer.send(reply("10 02 0004" + depths));
        fixture.expect(ESTABLISHED);
        return (ScriptedFixture.Peer) peer;
    }

    @ParameterizedTest
    @CsvSource({
        "'', 1448, 1448",
        "?crc=true, 1448, 1448",
        "'', 8948, 8948",
        "?mss=1003, 1448, 1000",
        "?mss=9000, 1448, 9000",
        "?mss=128, 65484, 128",
        "'', 16, 128"
    })
    void everyFrameFitsOneTcpSegmentAndFillsIt(String options, int segmentBytes, int frameBytes) {
        reopen(options, segmentBytes);
        ListenerFixture.Tie tie = fixture.accept();
        End end = tie.end();
        byte[] data = end.fill(0, 50_001);
        byte[] read = IwarpFrames.read(1, end.memory.remoteKey(), end.memory.address(), data.length);
        end.post(end.send(1, data.length), end.request(2, data.length).write(0x1000, 7));
        end.sent(1);
        end.sent(2);
        tie.peer().send(options.contains("crc") ? IwarpFrames.withCrc(read) : read);

        for (int opcode : List.of(IwarpFrames.SEND, IwarpFrames.WRITE, IwarpFrames.READ_RESPONSE)) {
            ByteArrayOutputStream payload = new ByteArrayOutputStream();
            for (boolean last = false; !last; ) {
                byte[] frame = tie.peer().readFrame();
                last = IwarpFrames.isLast(frame);
                assertEquals(opcode, IwarpFrames.opcode(frame));
                assertTrue(last ? frame.length <= frameBytes : frame.length == frameBytes, frame.length + " bytes");
                payload.writeBytes(IwarpFrames.payload(frame));
            }
            assertArrayEquals(data, payload.toByteArray());
        }
    }

    @Test
    void loopbackKeepsLargeFramesUnlessTheOptionSaysOtherwise() {
        for (String options : List.of("", "?mss=1448")) {
            try (SocketFixture sockets = new SocketFixture(options)) {
                ListenerFixture.Tie tie = sockets.accept();
                tie.end().post(tie.end().send(1, 16_000));
                assertEquals(options.isEmpty() ? 16_024 : 1448, tie.peer().readFrame().length);
            }
        }
        Expect.assertRefused(Errno.EINVAL, () -> Verbs.open("iwarp:127.0.0.1?mss=127"), "mss", 128);
        Expect.assertRefused(Errno.EINVAL, () -> Verbs.open("loop?mss=1448"), "mss", "iwarp");
    }

    @Test
    void aListenerThatPicksTheReadGetsAnEmptyOneWhichCountsAgainstItsDepth() {
        End end = fixture.end();
        ScriptedFixture.Peer peer = connect(end, "8001 4001");
        assertArrayEquals(EMPTY_READ, peer.drain());

        end.post(end.send(1, 0), end.request(2, 4).read(0x2000, 9));
        assertArrayEquals(IwarpFrames.send(1, new byte[0]), peer.drain());
        end.sent(1);
        peer.send(EMPTY_READ_RESPONSE);
        byte[] read = peer.readFrame();
        assertEquals(List.of(IwarpFrames.READ_REQUEST, 2), List.of(IwarpFrames.opcode(read), (int) read[15]));
        Expect.assertEmpty(end.sends);

        peer.send(IwarpFrames.tagged(
                IwarpFrames.READ_RESPONSE, true, end.memory.localKey(), end.memory.address(), bytes("01020304")));
        end.sent(2);
        Expect.assertHolds(end.memory, 0, bytes("01020304"));
        fixture.advance(Duration.ofHours(1));
        assertEquals(0, peer.drain().length);
        assertEquals(QueuePairState.RTS, end.qp.state());
    }

    @Test
    void anEmptyReadThatIsNeverAnsweredEndsTheConnection() {
        End end = fixture.end();
        connect(end, "8001 4001");
        fixture.advance(Duration.ofSeconds(21));
        end.raised(AsyncEvent.Type.QP_FATAL, "did not answer a read");
    }

    @Test
    void anEmptyReadIsAnsweredOnlyOnce() {
        End end = fixture.end();
        RawTcpPeer peer = connect(end, "8001 4001");
        peer.readFrame();
        peer.send(IwarpFrames.join(EMPTY_READ_RESPONSE, EMPTY_READ_RESPONSE));
        peer.assertTerminated(0x0206);
    }

    @Test
    void aListenerThatPicksTheSendGetsAnEmptyOne() {
        End end = fixture.end();
        RawTcpPeer peer = connect(end, "c001 0001");
        end.post(end.send(1, 3));
        assertArrayEquals(IwarpFrames.send(1, new byte[0]), peer.readFrame());
        assertArrayEquals(IwarpFrames.send(2, new byte[3]), peer.readFrame());
    }

    @Test
    void peerToPeerModeCanBeLeftOut() {
        reopen("?p2p=false", 1448);
        End end = fixture.end();
        RawTcpPeer peer = fixture.connect(end, new ConnectionParameters()).peer();
        assertArrayEquals(request("10 02 0004 0010 0010"), peer.readHandshake());
        peer.send(reply("10 02 0004 0010 0010"));
        fixture.expect(ESTABLISHED);
        end.post(end.send(1, 3));
        assertArrayEquals(IwarpFrames.send(1, new byte[3]), peer.readFrame());
    }

    @ParameterizedTest
    @CsvSource({"8004 4000, 8001 4000", "8004 c000, 8000 8000", "c004 c000, c000 8000"})
    void aReplyListsTheReadOnlyWithRoomForIt(String asked, String answered) {
        RawTcpPeer peer = fixture.dial();
        peer.send(request("10 02 0004" + asked));
        fixture.expect(CONNECT_REQUEST)
                .id()
                .accept(new ConnectionParameters()
                        .queuePairNumber(fixture.end().qp.number())
                        .responderResources(0)
                        .initiatorDepth(0));
        assertArrayEquals(reply("10 02 0004" + answered), peer.readHandshake());
    }

    @ParameterizedTest
    @CsvSource({"cafef00d 00000000", "00000000 cafef00d"})
    void anImmediateMayBeInEitherHalfOfItsEightBytes(String data) {
        reopen("?rfc7306=true", 1448);
        ListenerFixture.Tie tie = fixture.accept();
        tie.end().receive(1);
        tie.peer().send(IwarpFrames.untagged(8, true, 0, 1, 0, bytes(data)));
        assertEquals(0xCAFEF00D, tie.end().received(1).immediate());
    }

    @Test
    void eachEndGivesItsSocketItsTrafficClass() {
        RawTcpPeer called = fixture.connect(fixture.end(), new ConnectionParameters().trafficClass(104))
                .peer();
        ScriptedFixture.Peer calling = fixture.dial();
        calling.send(ListenerFixture.PLAIN_REQUEST);
        fixture.expect(CONNECT_REQUEST)
                .id()
                .accept(new ConnectionParameters()
                        .queuePairNumber(fixture.end().qp.number())
                        .trafficClass(184));
        assertEquals(104, ((ScriptedFixture.Peer) called).trafficClass());
        assertEquals(184, calling.trafficClass());
    }

    @Test
    void aRefusalByAnotherHostNamesThePortMapper() {
        ConnectionId id = fixture.route(fixture.channel.createId(), ServiceAddress.of("192.0.2.1", 4420));
        id.connect(new ConnectionParameters().queuePairNumber(fixture.end().qp.number()));
        fixture.latestPeer().refuse();
        fixture.expect(ConnectionEvent.Type.REJECTED, "nothing listens", "iwpmd");
    }
}
