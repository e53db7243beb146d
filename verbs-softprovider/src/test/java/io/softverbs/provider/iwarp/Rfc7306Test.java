package io.softverbs.provider.iwarp;

import static io.softverbs.provider.iwarp.IwarpFrames.bytes;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Immediate Data and the atomics, against frames written out from the layout. */
class Rfc7306Test {
    private final ScriptedFixture fixture = new ScriptedFixture("?rfc7306=true");
    private final End end = fixture.end();
    private final RawTcpPeer peer =
            fixture.accept(end, ListenerFixture.PLAIN_REQUEST).peer();

    @AfterEach
    void close() {
        fixture.close();
    }

    @Test
    void withoutTheOptionThePostsAreRefused() {
        try (ScriptedFixture plain = new ScriptedFixture("")) {
            End base = plain.accept().end();
            for (SendRequest request :
                    List.of(base.write(1, base.memory, 1).immediate(1), base.fetchAndAdd(2, base.memory, 1))) {
                Expect.assertRefused(Errno.EOPNOTSUPP, () -> base.post(request), "rfc7306=true");
            }
            assertFalse(base.device.supports(Capability.ATOMICS) || base.device.supports(Capability.WRITE_WITH_IMM));
            assertEquals(QueuePairState.RTS, base.qp.state());
        }
        assertTrue(end.device.supports(Capability.ATOMICS) && end.device.supports(Capability.WRITE_WITH_IMM));
        Expect.assertRefused(Errno.EOPNOTSUPP, () -> end.post(end.send(1, 1).immediate(1)), "SEND_WITH_IMM");
    }

    @Test
    void aWriteWithAnImmediateIsAWriteAndImmediateData() {
        byte[] data = end.fill(0, 6);
        end.post(
                end.send(1, 0),
                end.request(2, 6).write(0x2000, 7).immediate(0xCAFEF00D).solicited());
        peer.readFrame();
        assertArrayEquals(IwarpFrames.tagged(IwarpFrames.WRITE, true, 7, 0x2000, data), peer.readFrame());
        assertArrayEquals(
                bytes("001a 4149 00000000 00000000 00000002 00000000 cafef00d 00000000 00000000"), peer.readFrame());
    }

    @Test
    void immediateDataTakesAReceiveAndReportsTheWriteBeforeIt() {
        end.receive(1, 0, 0);
        end.receive(2, 0, 0);
        peer.send(IwarpFrames.join(
                IwarpFrames.write(end.memory, 0, new byte[50]),
                IwarpFrames.tagged(IwarpFrames.WRITE, false, end.memory.remoteKey(), end.memory.address(), new byte[4]),
                IwarpFrames.write(end.memory, 4, new byte[3]),
                IwarpFrames.untagged(8, true, 0, 1, 0, bytes("01020304 05060708")),
                IwarpFrames.untagged(8, true, 0, 2, 0, new byte[8])));
        WorkCompletion completion = end.received(1);
        assertEquals(CompletionOpcode.RECEIVE_RDMA_WITH_IMM, completion.opcode());
        assertEquals(0x01020304, completion.immediate());
        assertEquals(7, completion.byteLength());
        assertEquals(0, end.received(2).byteLength());

        peer.send(IwarpFrames.untagged(8, true, 0, 3, 0, new byte[8]));
        peer.assertTerminated(0x1202);
    }

    @Test
    void atomicsShareTheQueueOfReadsAndAreAnsweredOnTheirOwn() {
        end.post(
                end.request(1, 0).read(0, 0),
                end.request(2, 8).fetchAndAdd(0x2000, 7, 5),
                new SendRequest()
                        .id(3)
                        .compareAndSwap(0x2008, 7, 0x11, 0x22)
                        .sge(end.memory, 8, 8)
                        .signaled());
        peer.readFrame();
        assertArrayEquals(
                bytes("0046 414a 00000000 00000001 00000002 00000000 00000000 00000002 00000007 0000000000002000"
                        + "0000000000000005 0000000000000000 0000000000000000 ffffffffffffffff 00000000"),
                peer.readFrame());
        assertArrayEquals(
                bytes("0046 414a 00000000 00000001 00000003 00000000 00000002 00000003 00000007 0000000000002008"
                        + "0000000000000022 ffffffffffffffff 0000000000000011 ffffffffffffffff 00000000"),
                peer.readFrame());
        peer.send(IwarpFrames.join(
                IwarpFrames.tagged(IwarpFrames.READ_RESPONSE, true, 0, 0, new byte[0]),
                IwarpFrames.untagged(0xB, true, 3, 1, 0, bytes("00000002 0102030405060708")),
                IwarpFrames.untagged(0xB, true, 3, 2, 0, bytes("00000009 0000000000000011"))));
        end.sent(1);
        end.sent(2);
        assertEquals(0x0102030405060708L, end.memory.getLong(0));
        end.sendFailed(3, CompletionStatus.BAD_RESP_ERR, "Atomic Response");
    }

    @ParameterizedTest
    @CsvSource({
        // operation, before, value, its mask, compare, its mask, after
        "0, 00ff, 0001, 0000, 0, 0, 0100",
        "0, 01ff, 0101, 0080, 0, 0, 0200",
        "0, 007f, 0001, 0080, 0, 0, 0080",
        "2, 1234, abcd, -1, 1234, -1, abcd",
        "2, 1234, abcd, -1, 1235, -1, 1234",
        "2, 1234, abcd, 00ff, 12ee, ff00, 12cd",
        "2, 1234, abcd, 00ff, 13ee, ff00, 1234"
    })
    void theResponderHonoursTheMasks(
            int operation,
            String before,
            String value,
            String valueMask,
            String compare,
            String compareMask,
            String after) {
        end.memory.putLong(8, Long.parseLong(before, 16));
        long[] operands = Stream.of(value, valueMask, compare, compareMask)
                .mapToLong(text -> Long.parseLong(text, 16))
                .toArray();
        peer.send(IwarpFrames.atomic(1, operation, end.memory.remoteKey(), end.memory.address() + 8, operands));
        assertArrayEquals(
                IwarpFrames.untagged(0xB, true, 3, 1, 0, bytes("00000077 000000000000" + before)), peer.readFrame());
        assertEquals(Long.parseLong(after, 16), end.memory.getLong(8));
    }

    @ParameterizedTest
    @CsvSource({"0, 4, 0x0207, not aligned", "1, 0, 0x0207, operation 1", "0, 65536, 0x0101, past the end"})
    void aBadAtomicChangesNothing(int operation, int offset, int code, String phrase) {
        peer.send(IwarpFrames.atomic(1, operation, end.memory.remoteKey(), end.memory.address() + offset, 1));
        peer.assertTerminated(code);
        fixture.assertWarned(phrase);
        Expect.assertHolds(end.memory, 0, new byte[16]);
    }
}
