package io.softverbs.provider.iwarp;

import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_ERROR;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.provider.iwarp.IwarpFrames.bytes;
import static io.softverbs.provider.iwarp.IwarpFrames.reply;
import static io.softverbs.provider.iwarp.IwarpFrames.request;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** MPA in both roles, byte for byte. */
class HandshakeTest {
    private static final byte[] PING = "ping".getBytes(StandardCharsets.US_ASCII);
    private static final byte[] READY = IwarpFrames.tagged(IwarpFrames.WRITE, true, 1, 0, new byte[0]);

    private final ScriptedFixture fixture = new ScriptedFixture("");
    private final End end = fixture.end();

    @AfterEach
    void close() {
        fixture.close();
    }

    @ParameterizedTest
    @CsvSource({
        "00 01 0002 abcd,           00 01 0001 ee,           9, 8",
        "00 02 0002 abcd,           00 02 0001 ee,           9, 8",
        "40 01 0002 abcd,           40 01 0001 ee,           9, 8",
        "10 02 0006 0003 0005 abcd, 10 02 0005 0009 0003 ee, 9, 3",
        "10 02 0006 3fff 3fff abcd, 10 02 0005 3fff 3fff ee, 9, 8",
        "10 02 0006 0003 3fff abcd, 10 02 0005 3fff 0003 ee, 9, 3",
        "10 02 0006 8003 8005 abcd, 10 02 0005 8009 8003 ee, 9, 3",
        "10 02 0006 8003 0005 abcd, 10 02 0005 8009 8003 ee, 9, 3",
        "10 02 0006 c003 c005 abcd, 10 02 0005 c009 c003 ee, 9, 3",
        "10 02 0006 c003 4005 abcd, 10 02 0005 c009 4003 ee, 9, 3",
        "10 02 0006 c003 0005 abcd, 10 02 0005 c009 0003 ee, 9, 3"
    })
    void aReplyFollowsTheFormOfItsRequest(String request, String reply, int ird, int ord) {
        RawTcpPeer peer = fixture.dial();
        peer.send(request(request));
        ConnectionEvent event = fixture.expect(CONNECT_REQUEST);
        assertArrayEquals(bytes("abcd"), event.parameters().privateData());
        event.id()
                .accept(new ConnectionParameters()
                        .queuePairNumber(end.qp.number())
                        .responderResources(9)
                        .initiatorDepth(8)
                        .privateData(bytes("ee")));
        assertArrayEquals(reply(reply), peer.readHandshake());
        assertEquals(ird, end.qp.query().responderResources());
        assertEquals(ord, end.qp.query().initiatorDepth());
    }

    @ParameterizedTest
    @CsvSource({"8000 8000, 0", "8000 4000, 1", "c000 0000, 3", "c001 c001, 0", "c001 c001, 1", "c001 c001, 3"})
    void inPeerToPeerModeTheResponderWaitsForTheReadyMessage(String depths, int opcode) {
        ScriptedFixture.Peer peer = fixture.dial();
        peer.send(request("10 02 0004" + depths));
        end.receive(1);
        fixture.answer(end);
        peer.readHandshake();
        end.post(new SendRequest().send().inline(PING));
        fixture.advance(Duration.ofSeconds(5));
        assertEquals(0, peer.drain().length);

        peer.send(
                opcode == IwarpFrames.WRITE
                        ? READY
                        : opcode == IwarpFrames.SEND ? IwarpFrames.send(1, new byte[0]) : IwarpFrames.read(1, 1, 0, 0));
        fixture.expect(ESTABLISHED);
        if (opcode == IwarpFrames.READ_REQUEST) {
            assertArrayEquals(
                    IwarpFrames.tagged(IwarpFrames.READ_RESPONSE, true, 0x55, 0x1000, new byte[0]), peer.readFrame());
        }
        assertArrayEquals(IwarpFrames.send(1, PING), peer.readFrame());
        peer.send(IwarpFrames.send(opcode == IwarpFrames.SEND ? 2 : 1, PING));
        assertEquals(4, end.received(1).byteLength());
    }

    @Test
    void otherwiseTheResponderSendsFirstAfterAPause() {
        ScriptedFixture.Peer peer = fixture.dial();
        peer.send(ListenerFixture.PLAIN_REQUEST);
        fixture.answer(end);
        peer.readHandshake();
        end.post(new SendRequest().send().inline(PING));
        fixture.advance(Duration.ofMillis(249));
        assertEquals(0, peer.drain().length);
        fixture.advance(Duration.ofMillis(2));
        assertArrayEquals(IwarpFrames.send(1, PING), peer.drain());
    }

    @Test
    void anInitiatorPausesThenSaysThatItIsReadyAndRemindsASilentPeerOnce() {
        ConnectionParameters parameters =
                new ConnectionParameters().responderResources(2).initiatorDepth(7);
        ScriptedFixture.Peer peer = (ScriptedFixture.Peer)
                fixture.connect(end, parameters.privateData(PING)).peer();
        assertArrayEquals(request("10 02 0008 c002 c007 70696e67"), peer.readHandshake());
        peer.send(reply("10 02 0005 8003 8004 ee"));
        assertEquals(0, peer.drain().length);
        assertArrayEquals(bytes("ee"), fixture.expect(ESTABLISHED).parameters().privateData());
        assertArrayEquals(READY, peer.drain());
        assertEquals(4, end.qp.query().responderResources());
        assertEquals(3, end.qp.query().initiatorDepth());
        fixture.advance(Duration.ofHours(1));
        assertArrayEquals(READY, peer.drain());
        assertEquals(QueuePairState.RTS, end.qp.state());
    }

    @Test
    void aReplyThatCannotBeFromSiwGetsNoPauseAndNoReminder() {
        ScriptedFixture.Peer peer = (ScriptedFixture.Peer)
                fixture.connect(end, new ConnectionParameters()).peer();
        peer.readHandshake();
        peer.send(reply("10 02 0004 c003 c004"));
        assertArrayEquals(READY, peer.drain());
        fixture.expect(ESTABLISHED);
        fixture.advance(Duration.ofHours(1));
        assertEquals(0, peer.drain().length);
    }

    @Test
    void aRefusedConnectKeepsThePortOfItsId() {
        ConnectionId id = fixture.channel.createId();
        id.bind(0);
        fixture.route(id, fixture.listener.localAddress());
        ConnectionParameters parameters = new ConnectionParameters().queuePairNumber(end.qp.number());
        int held = fixture.openListeners();

        fixture.setOutOfSockets(true);
        Expect.assertRefused(Errno.EIO, () -> id.connect(parameters), "Too many open files");
        assertEquals(held, fixture.openListeners());

        fixture.setOutOfSockets(false);
        id.connect(parameters);
        assertEquals(held - 1, fixture.openListeners());
    }

    @ParameterizedTest
    @CsvSource({"'', 10, 50", "?crc=true, 50, 10", "?crc=true, 50, 50"})
    void crcsAreOnIfEitherEndAsks(String options, String asked, String answered) {
        try (ScriptedFixture own = new ScriptedFixture(options)) {
            ListenerFixture.Tie tie = own.connect(own.end(), new ConnectionParameters());
            assertEquals(bytes(asked)[0], tie.peer().readHandshake()[16]);
            tie.peer().send(reply(answered + "02 0004 0001 0001"));
            own.expect(ESTABLISHED);
            tie.end().post(new SendRequest().send().inline(PING));
            assertArrayEquals(
                    bytes("0016 4143 00000000 00000000 00000001 00000000 70696e67 a5487fa7"),
                    tie.peer().readFrame());
        }
    }

    @Test
    void aFrameWithAWrongCrcPlacesNothing() {
        try (SocketFixture own = new SocketFixture("?crc=true")) {
            ListenerFixture.Tie tie = own.accept();
            tie.end().receive(1);
            byte[] frame = IwarpFrames.withCrc(IwarpFrames.write(tie.end().memory, 0, Expect.pattern(1, 60_000)));
            tie.peer().send(IwarpFrames.with(frame, 50_000, 0));
            tie.peer().assertTerminated(0x2002);
            tie.end().receiveFailed(1, CompletionStatus.WR_FLUSH_ERR, "wrong CRC");
            Expect.assertHolds(tie.end().memory, 0, new byte[60_000]);
            own.expect(ConnectionEvent.Type.DISCONNECTED, "wrong CRC");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "80 01 0000, markers, 0",
        "00 03 0000, revision 3, 0",
        "10 02 ffff, 65535 bytes, 0",
        "10 02 0004 0001 1000, 4096 reads, 0x2006",
        "10 02 0004 8001 0001, ready-to-receive, 0x2007"
    })
    void anInitiatorRefusesABadReply(String reply, String phrase, int code) {
        RawTcpPeer peer = fixture.connect(end, new ConnectionParameters()).peer();
        end.receive(1);
        peer.readHandshake();
        peer.send(reply(reply));
        if (code != 0) {
            peer.assertTerminated(code);
        }
        peer.assertClosed();
        fixture.expect(CONNECT_ERROR, phrase);
        end.receiveFailed(1, CompletionStatus.WR_FLUSH_ERR, phrase);
    }

    static Stream<Arguments> aListenerDropsABadRequestAndCarriesOn() {
        return Stream.of(
                Arguments.of(bytes("16030100"), null, "16030100"),
                Arguments.of(reply("10 02 0004 0001 0001"), null, "no valid MPA request"),
                Arguments.of(request("10 02 0201"), null, "513 bytes"),
                Arguments.of(request("10 02 0003 000000"), null, "no room for the read depths"),
                Arguments.of(request("10 02 0004 00"), null, "after 21 bytes"),
                Arguments.of(request("80 01 0000"), "20 01 0000", "markers"),
                Arguments.of(request("00 07 0000"), "20 02 0000", "revision 7"));
    }

    @ParameterizedTest
    @MethodSource
    void aListenerDropsABadRequestAndCarriesOn(byte[] request, String rejection, String phrase) {
        try (SocketFixture own = new SocketFixture("")) {
            RawTcpPeer peer = own.dial();
            peer.send(request);
            peer.finish();
            if (rejection != null) {
                assertArrayEquals(reply(rejection), peer.readHandshake());
            }
            peer.assertClosed();
            own.assertWarned(phrase);
            own.assertStillServes();
        }
    }

    @Test
    void dataBeforeTheAnswerEndsTheRequest() {
        RawTcpPeer peer = fixture.dial();
        peer.send(ListenerFixture.PLAIN_REQUEST);
        fixture.expect(CONNECT_REQUEST);
        peer.send(IwarpFrames.send(1, PING));
        peer.assertClosed();
        fixture.expect(CONNECT_ERROR, "sent data before");
    }

    @Test
    void halfOpenStreamsAreBoundedInNumberAndTime() {
        List<ScriptedFixture.Peer> silent =
                Stream.generate(fixture::dial).limit(1100).toList();
        assertEquals(1024, silent.stream().filter(peer -> !peer.isClosed()).count());
        assertTrue(silent.get(0).isClosed());
        fixture.assertStillServes();
        fixture.advance(Duration.ofSeconds(9));
        assertFalse(silent.get(1099).isClosed());
        fixture.advance(Duration.ofSeconds(2));
        assertTrue(silent.stream().allMatch(ScriptedFixture.Peer::isClosed));
        fixture.assertWarned("oldest of 1024", "sent no MPA request within 10000 ms");
    }

    @Test
    void anInitiatorGivesUpOnASilentResponder() {
        RawTcpPeer peer = fixture.connect(end, new ConnectionParameters().timeout(Duration.ofSeconds(3)))
                .peer();
        peer.readHandshake();
        fixture.expect(ConnectionEvent.Type.UNREACHABLE, "no MPA reply within 3000 ms");
        peer.assertClosed();
    }

    @Test
    void aResponderGivesUpOnAnInitiatorThatIsNeverReady() {
        RawTcpPeer peer = fixture.dial();
        peer.send(request("10 02 0004 8001 8001"));
        end.receive(1);
        fixture.answer(end);
        peer.readHandshake();
        end.receiveFailed(1, CompletionStatus.WR_FLUSH_ERR, "no ready-to-receive message");
        peer.assertClosed();
    }
}
