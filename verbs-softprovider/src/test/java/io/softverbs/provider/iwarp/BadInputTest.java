package io.softverbs.provider.iwarp;

import static io.softverbs.api.AsyncEvent.Type.QP_ACCESS_ERR;
import static io.softverbs.api.AsyncEvent.Type.QP_FATAL;
import static io.softverbs.api.AsyncEvent.Type.QP_REQ_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.provider.iwarp.IwarpFrames.bytes;
import static io.softverbs.provider.iwarp.IwarpFrames.join;
import static io.softverbs.provider.iwarp.IwarpFrames.read;
import static io.softverbs.provider.iwarp.IwarpFrames.send;
import static io.softverbs.provider.iwarp.IwarpFrames.tagged;
import static io.softverbs.provider.iwarp.IwarpFrames.untagged;
import static io.softverbs.provider.iwarp.IwarpFrames.with;
import static io.softverbs.provider.iwarp.IwarpFrames.write;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a plain socket can send on an established connection. Each case ends that connection and no other. */
class BadInputTest {
    private static final byte[] DATA = Expect.pattern(1, 100);

    private final SocketFixture fixture = new SocketFixture("");
    private final ListenerFixture.Tie bystander = fixture.accept();
    private final ListenerFixture.Tie tie = fixture.accept();
    private final End end = tie.end();
    private final RawTcpPeer peer = tie.peer();

    private record Case(String name, int code, String phrase, Function<End, byte[]> input) {
        @Override
        public String toString() {
            return name;
        }
    }

    @AfterEach
    void theRestCarriesOn() {
        try (fixture) {
            fixture.expect(ConnectionEvent.Type.DISCONNECTED);
            assertEquals(QueuePairState.ERR, end.qp.state());
            bystander.end().receive(1);
            bystander.peer().send(send(1, DATA));
            bystander.end().received(1);
            fixture.assertStillServes();
        }
    }

    static List<Case> invalidFrames() {
        return List.of(
                new Case(
                        "text",
                        0x1206,
                        "DDP version 0",
                        end -> "GET / HTTP/1.1\r\nHost: a\r\n\r\n".getBytes(StandardCharsets.US_ASCII)),
                new Case("zeros", 0x2003, "length of 0 bytes", end -> new byte[64]),
                new Case("short length", 0x2003, "length of 17 bytes", end -> with(send(1, DATA), 1, 17)),
                new Case("tagged version", 0x1104, "DDP version 2", end -> with(write(end.memory, 0, DATA), 2, 0xC2)),
                new Case("RDMAP version", 0x0205, "RDMAP version 2", end -> with(send(1, DATA), 3, 0x83)),
                new Case("unknown opcode", 0x0206, "opcode 15", end -> with(send(1, DATA), 3, 0x4F)),
                new Case("tagged Send", 0x0206, "no tagged message", end -> tagged(IwarpFrames.SEND, true, 0, 0, DATA)),
                new Case("queue", 0x1201, "queue 9", end -> untagged(IwarpFrames.SEND, true, 9, 1, 0, DATA)),
                new Case("sequence", 0x1203, "number 2, not 1", end -> send(2, DATA)),
                new Case("read sequence", 0x1203, "number 0, not 1", end -> read(0, 0, 0, 0)),
                new Case("offset", 0x1204, "offset 8, not 0", end -> untagged(IwarpFrames.SEND, true, 0, 1, 8, DATA)),
                new Case("oversized request", 0x1205, "28 bytes", end -> with(read(1, 0, 0, 0), 0, 0xFF)),
                new Case(
                        "short request",
                        0x0207,
                        "28 bytes",
                        end -> untagged(IwarpFrames.READ_REQUEST, true, 1, 1, 0, new byte[8])),
                new Case("oversized read", 0x0207, "max_msg_sz", end -> read(1, 0, 0, 0xFFFFFFFFL)),
                new Case(
                        "stray response",
                        0x0206,
                        "no READ",
                        end -> tagged(
                                IwarpFrames.READ_RESPONSE, true, end.memory.remoteKey(), end.memory.address(), DATA)),
                new Case("immediate", 0x0206, "rfc7306=true", end -> untagged(8, true, 0, 1, 0, new byte[8])),
                new Case(
                        "atomic",
                        0x0206,
                        "rfc7306=true",
                        end -> IwarpFrames.atomic(1, 0, end.memory.remoteKey(), end.memory.address(), 1)));
    }

    @ParameterizedTest
    @MethodSource
    void invalidFrames(Case bad) {
        assertRefused(bad, QP_REQ_ERR);
    }

    static List<Case> forbiddenAccesses() {
        int past = End.MEMORY_BYTES - DATA.length + 1;
        return List.of(
                new Case(
                        "write by lkey",
                        0x1100,
                        "is the lkey",
                        end -> tagged(0, true, end.memory.localKey(), end.memory.address(), DATA)),
                new Case("write past the end", 0x1101, "1 byte past the end", end -> write(end.memory, past, DATA)),
                new Case(
                        "large write past the end",
                        0x1101,
                        "past the end",
                        end -> Arrays.copyOf(write(end.memory, past, Expect.pattern(2, 60_000)), 5000)),
                new Case(
                        "write that wraps",
                        0x1101,
                        "past the end",
                        end -> tagged(0, true, end.memory.remoteKey(), -1, DATA)),
                new Case(
                        "write without the right",
                        0x0102,
                        "lacks REMOTE_WRITE",
                        end -> write(end.registerWith(100), 0, DATA)),
                new Case(
                        "write to another domain",
                        0x1102,
                        "another protection domain",
                        end -> write(
                                end.device.allocateProtectionDomain().register(ByteBuffer.allocate(100)), 0, DATA)),
                new Case(
                        "read by lkey",
                        0x0100,
                        "is the lkey",
                        end -> read(1, end.memory.localKey(), end.memory.address(), 1)),
                new Case(
                        "read past the end",
                        0x0101,
                        "1 byte past the end",
                        end -> read(1, end.memory.remoteKey(), end.memory.address() + past, DATA.length)));
    }

    @ParameterizedTest
    @MethodSource
    void forbiddenAccesses(Case bad) {
        assertRefused(bad, QP_ACCESS_ERR);
    }

    private void assertRefused(Case bad, AsyncEvent.Type event) {
        end.receive(1);
        peer.send(bad.input.apply(end));
        peer.assertTerminated(bad.code);
        end.raised(event, bad.phrase);
        end.receiveFailed(1, WR_FLUSH_ERR, bad.phrase);
        fixture.assertWarned(bad.phrase);
        Expect.assertHolds(end.memory, 0, new byte[End.MEMORY_BYTES]);
    }

    @Test
    void aTerminateQuotesTheReadThatItRefusesAfterEarlierOnesAreAnswered() {
        byte[] data = end.fill(0, 10);
        byte[] bad = read(2, 0x1234, 0x5678, 9);
        peer.send(join(read(1, end.memory.remoteKey(), end.memory.address(), 10), bad));
        assertArrayEquals(tagged(IwarpFrames.READ_RESPONSE, true, 0x55, 0x1000, data), peer.readFrame());
        assertArrayEquals(join(bytes("0100 e000"), Arrays.copyOf(bad, 48)), peer.assertTerminated(0x0100));
    }

    @Test
    void aSendThatFindsNoReceive() {
        peer.send(send(1, DATA));
        peer.assertTerminated(0x1202);
        end.raised(QP_REQ_ERR, Expect.hex(end.qp.number()), "no receive posted", "no RNR");
    }

    @Test
    void aSendThatIsLongerThanItsReceive() {
        end.receive(1, 0, 99);
        end.receive(2);
        peer.send(send(1, DATA));
        peer.assertTerminated(0x1205);
        end.receiveFailed(1, CompletionStatus.LOC_LEN_ERR, "100 bytes", "99 bytes");
        end.receiveFailed(2, WR_FLUSH_ERR);
        Expect.assertHolds(end.memory, 0, new byte[100]);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 19, 20, 3000, 5023})
    void aTruncatedFrame(int length) {
        end.receive(1);
        peer.send(Arrays.copyOf(send(1, new byte[5000]), length));
        peer.finish();
        peer.assertTerminated(0x2001);
        end.raised(QP_FATAL, "in the middle of a frame");
        end.receiveFailed(1, WR_FLUSH_ERR, "in the middle of a frame");
    }

    @ParameterizedTest
    @CsvSource({"1, 0, 100, 0x1100", "0, 1, 100, 0x1101", "0, 0, 99, 0x1101", "0, 0, 101, 0x1101"})
    void aResponseThatDoesNotFitItsRead(int keyError, int addressError, int length, int code) {
        end.post(end.request(1, 100).read(0x9000, 7));
        assertEquals(IwarpFrames.READ_REQUEST, IwarpFrames.opcode(peer.readFrame()));
        byte[] payload = Expect.pattern(3, length);
        peer.send(tagged(
                IwarpFrames.READ_RESPONSE,
                true,
                end.memory.localKey() + keyError,
                end.memory.address() + addressError,
                payload));
        peer.assertTerminated(code);
        end.sendFailed(1, CompletionStatus.BAD_RESP_ERR, "Read Response");
        Expect.assertHolds(end.memory, 0, new byte[200]);
    }

    /** The last three are in Linux's form, with the layer and the type swapped. */
    @ParameterizedTest
    @CsvSource({
        "12020000, no receive posted",
        "3f7f0000, that end knows why",
        "21020300, no receive posted",
        "02020000, wrong CRC",
        "20060000, no immediates or atomics"
    })
    void aTerminateIsExplained(String payload, String phrase) {
        end.receive(1);
        peer.send(IwarpFrames.terminate(bytes(payload)));
        peer.assertClosed();
        end.raised(QP_FATAL, "terminated", phrase);
        end.receiveFailed(1, WR_FLUSH_ERR, phrase);
    }

    @Test
    void aTerminateInLinuxsFormFailsTheReadThatItQuotes() {
        end.post(end.request(1, 100).read(0x9000, 7), end.request(2, 100).read(0x9100, 7));
        byte[] quote = with(Arrays.copyOf(peer.readFrame(), 48), 15, 99);
        peer.send(IwarpFrames.terminate(join(bytes("1000 0700"), quote)));
        end.sendFailed(1, CompletionStatus.REM_ACCESS_ERR, "Read Request", "rkey is invalid");
        end.sendFailed(2, WR_FLUSH_ERR);
    }

    @Test
    void aResetFlushesWhatIsOutstanding() {
        end.receive(1);
        end.post(end.request(2, 100).read(0x9000, 7));
        peer.readFrame();
        ((SocketFixture.Peer) peer).reset();
        end.sendFailed(2, WR_FLUSH_ERR, "was lost");
        end.receiveFailed(1, WR_FLUSH_ERR, "was lost");
    }
}
