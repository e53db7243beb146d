package io.softverbs.provider.iwarp;

import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer that reads slowly, falls silent or sends at random, and memory that goes while a frame is under way. */
class StreamTest {
    private static final int LARGE = 200_000;

    private final ScriptedFixture fixture = new ScriptedFixture("?rfc7306=true");
    private final End end = fixture.end();
    private final ScriptedFixture.Peer peer = (ScriptedFixture.Peer)
            fixture.accept(end, ListenerFixture.PLAIN_REQUEST).peer();
    private final byte[] data = Expect.pattern(1, LARGE);
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(LARGE);
    private final MemoryRegion region = end.pd.register(buffer, End.allRights());

    @AfterEach
    void close() {
        fixture.close();
    }

    private SendRequest largeWrite(long id) {
        return new SendRequest().id(id).write(0x1000, 7).sge(region, 0, LARGE).signaled();
    }

    @Test
    void backPressureReachesTheSendQueue() {
        peer.allow(0);
        int posted = 0;
        while (end.qp.tryPostSend(end.send(posted, 1000))) {
            posted++;
            fixture.advance(Duration.ofMillis(1));
            Expect.assertEmpty(end.sends);
        }
        assertEquals(end.qp.sizes().maxSendRequests(), posted);

        // Two frames and a half.
        peer.allow(2560);
        end.sent(0);
        end.sent(1);
        fixture.advance(Duration.ofSeconds(1));
        Expect.assertEmpty(end.sends);
        peer.allow(Long.MAX_VALUE);
        for (int i = 0; i < posted; i++) {
            assertArrayEquals(IwarpFrames.send(i + 1, new byte[1000]), peer.readFrame());
        }
        for (int i = 2; i < posted; i++) {
            end.sent(i);
        }
    }

    @Test
    void aSendBehindALocalOperationIsFramedAgainWhenTheSocketTakesNothing() {
        MemoryWindow window = end.pd.allocateWindow(MemoryWindow.Type.TYPE_2);
        peer.allow(0);
        end.post(
                new SendRequest().bindWindow(window, 1, WindowBinding.of(region, 0, 8, Access.REMOTE_READ)),
                end.send(1, 8),
                end.send(2, 16));
        end.post(end.send(3, 24));
        peer.allow(Long.MAX_VALUE);
        for (int id = 1; id <= 3; id++) {
            assertArrayEquals(IwarpFrames.send(id, new byte[8 * id]), peer.readFrame());
            end.sent(id);
        }
    }

    @Test
    void aChainOfSmallMessagesIsOneWrite() {
        int before = peer.writes();
        end.post(IntStream.range(0, 64).mapToObj(id -> end.send(id, 64)).toArray(SendRequest[]::new));
        assertEquals(64 * 88, peer.drain().length);
        assertEquals(1, peer.writes() - before);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void whatIsSentDoesNotDependOnHowMuchEachWriteTakes(int seed) {
        region.put(0, data);
        peer.allow(0);
        end.post(largeWrite(1), end.send(2, 5), largeWrite(3).immediate(9));
        peer.send(IwarpFrames.read(1, region.remoteKey(), region.address(), LARGE));
        SplittableRandom random = new SplittableRandom(seed);
        for (int i = 0; i < 600; i++) {
            peer.allow(random.nextInt(1 << random.nextInt(1, 18)));
        }
        List<Integer> messages = new ArrayList<>();
        ByteArrayOutputStream payload = new ByteArrayOutputStream();
        while (messages.size() < 5) {
            int opcode = IwarpFrames.opcode(readMessage(payload));
            messages.add(opcode);
            if (opcode == IwarpFrames.WRITE || opcode == IwarpFrames.READ_RESPONSE) {
                assertArrayEquals(data, payload.toByteArray());
            }
        }
        assertTrue(messages.remove(Integer.valueOf(IwarpFrames.READ_RESPONSE)));
        assertEquals(List.of(IwarpFrames.WRITE, IwarpFrames.SEND, IwarpFrames.WRITE, 8), messages);
        end.sent(1);
        end.sent(2);
        end.sent(3);
    }

    /** Reads the segments of one message, which nothing may come between, and returns the first. */
    private byte[] readMessage(ByteArrayOutputStream payload) {
        payload.reset();
        byte[] first = peer.readFrame();
        for (byte[] frame = first; ; frame = peer.readFrame()) {
            assertEquals(IwarpFrames.opcode(first), IwarpFrames.opcode(frame));
            assertEquals(
                    ByteBuffer.wrap(first).getLong(8) + payload.size(),
                    ByteBuffer.wrap(frame).getLong(8));
            payload.writeBytes(IwarpFrames.payload(frame));
            if (IwarpFrames.isLast(frame)) {
                return first;
            }
        }
    }

    /** The ways in which the application takes its memory back. */
    enum Withdrawal {
        DEREGISTER,
        RESET,
        FLUSH
    }

    private void withdraw(Withdrawal way) {
        switch (way) {
            case DEREGISTER -> region.close();
            case RESET -> end.moveTo(QueuePairState.RESET);
            case FLUSH -> end.moveTo(QueuePairState.ERR);
        }
    }

    @ParameterizedTest
    @EnumSource
    void noByteIsReadAfterTheMemoryIsWithdrawn(Withdrawal way) {
        region.put(0, data);
        peer.allow(1000);
        end.post(largeWrite(1));
        withdraw(way);
        buffer.put(0, new byte[LARGE]);
        peer.allow(Long.MAX_VALUE);

        byte[] begun = IwarpFrames.payload(peer.readFrame());
        assertArrayEquals(Arrays.copyOf(data, begun.length), begun);
        peer.assertClosed();
        if (way != Withdrawal.RESET) {
            end.sendFailed(1, way == Withdrawal.FLUSH ? WR_FLUSH_ERR : CompletionStatus.LOC_PROT_ERR);
        }
    }

    @ParameterizedTest
    @EnumSource
    void noByteIsWrittenAfterTheMemoryIsWithdrawn(Withdrawal way) {
        byte[] frame = IwarpFrames.write(region, 0, Arrays.copyOf(data, 60_000));
        peer.send(frame, 0, 1016);
        peer.send(frame, 1016, 10_016);
        withdraw(way);
        peer.send(frame, 10_016, frame.length);

        assertEquals(ByteBuffer.allocate(LARGE).put(0, data, 0, 10_000), buffer);
        if (way == Withdrawal.DEREGISTER) {
            peer.assertTerminated(0x1100);
        }
        peer.assertClosed();
    }

    @Test
    void aReadWhoseRegionGoesIsTerminated() {
        peer.allow(1000);
        peer.send(IwarpFrames.read(1, region.remoteKey(), region.address(), LARGE));
        region.close();
        peer.allow(Long.MAX_VALUE);
        assertFalse(IwarpFrames.isLast(peer.readFrame()));
        peer.assertTerminated(0x0100);
        end.raised(AsyncEvent.Type.QP_ACCESS_ERR, "belongs to no region");
    }

    @Test
    void theLastBytesOfAWriteWaitForTheEndOfItsFrame() {
        byte[] frame = IwarpFrames.write(region, 0, Arrays.copyOf(data, 60_000));
        peer.send(frame, 0, 100);
        peer.send(frame, 100, frame.length - 1);
        Expect.assertHolds(region, 0, Arrays.copyOf(Arrays.copyOf(data, 59_992), 60_000));
        peer.send(frame, frame.length - 1, frame.length);
        Expect.assertHolds(region, 0, Arrays.copyOf(data, 60_000));
    }

    @Test
    void readsBeyondTheDepthAreRefusedNotQueued() {
        peer.allow(0);
        for (int sequence = 1; sequence <= 4; sequence++) {
            peer.send(IwarpFrames.read(sequence, region.remoteKey(), region.address(), LARGE));
        }
        assertEquals(QueuePairState.RTS, end.qp.state());
        peer.send(IwarpFrames.read(5, region.remoteKey(), region.address(), LARGE));
        end.raised(AsyncEvent.Type.QP_REQ_ERR, "max_dest_rd_atomic of 4");
        peer.allow(Long.MAX_VALUE);
        peer.assertTerminated(0x0207);
    }

    private void assertEndsAfterTwentySeconds() {
        fixture.advance(Duration.ofSeconds(19));
        assertEquals(QueuePairState.RTS, end.qp.state());
        fixture.advance(Duration.ofSeconds(2));
        assertEquals(QueuePairState.ERR, end.qp.state());
    }

    @Test
    void aPeerThatStopsWithinAFrame() {
        end.receive(1);
        peer.send(IwarpFrames.send(1, new byte[100]), 0, 50);
        assertEndsAfterTwentySeconds();
        peer.assertTerminated(0x2001);
        end.receiveFailed(1, WR_FLUSH_ERR, "silent for 20 s", "middle of a message");
    }

    @Test
    void aPeerThatDoesNotAnswerARead() {
        end.post(end.request(1, 8).read(0, 0));
        assertEndsAfterTwentySeconds();
        end.sendFailed(1, RETRY_EXC_ERR, "silent for 20 s", "did not answer");
    }

    @Test
    void aPeerThatTakesNothing() {
        peer.allow(10);
        end.post(largeWrite(1), largeWrite(2));
        assertEndsAfterTwentySeconds();
        end.sendFailed(1, RETRY_EXC_ERR, "took nothing");
        end.sendFailed(2, WR_FLUSH_ERR);
        fixture.advance(Duration.ofSeconds(10));
        assertTrue(peer.isClosed());
    }

    @Test
    void aPeerThatIsSlowOrOwesNothingIsKept() {
        end.receive(1);
        byte[] frame = IwarpFrames.send(1, new byte[4]);
        for (int i = 0; i < frame.length; i++) {
            peer.send(frame, i, i + 1);
            fixture.advance(Duration.ofSeconds(15));
        }
        fixture.advance(Duration.ofDays(1));
        end.received(1);
        assertEquals(QueuePairState.RTS, end.qp.state());
    }

    @Test
    void aPortThatIsDownHoldsTheSendsBack() {
        end.soft().setPortActive(false);
        end.post(end.send(1, 4));
        fixture.advance(Duration.ofSeconds(5));
        assertEquals(0, peer.drain().length);
        end.soft().setPortActive(true);
        assertArrayEquals(IwarpFrames.send(1, new byte[4]), peer.readFrame());
        end.sent(1);
    }

    @Test
    void damagedStreamsCompleteEveryRequestAndTouchNoOtherMemory() {
        SplittableRandom random = new SplittableRandom(4);
        MemoryRegion open = end.pd.register(buffer.slice(8, 4096), End.allRights());
        byte[] valid = IwarpFrames.join(
                IwarpFrames.send(1, new byte[5]),
                IwarpFrames.write(open, 1096, Expect.pattern(2, 3000)),
                IwarpFrames.untagged(8, true, 0, 2, 0, new byte[8]),
                IwarpFrames.read(1, open.remoteKey(), open.address(), 64),
                IwarpFrames.atomic(2, 0, open.remoteKey(), open.address(), 1),
                IwarpFrames.tagged(IwarpFrames.READ_RESPONSE, true, open.localKey(), open.address(), new byte[16]));
        region.close();
        int clean = 0;
        for (int run = 0; run < 2000; run++) {
            end.moveTo(QueuePairState.RESET);
            ListenerFixture.init(end);
            fixture.expect(ConnectionEvent.Type.DISCONNECTED).id().close();
            RawTcpPeer damaging =
                    fixture.accept(end, ListenerFixture.PLAIN_REQUEST).peer();
            end.qp.postReceive(new ReceiveRequest().id(1).sge(open, 4000, 96));
            end.qp.postReceive(new ReceiveRequest().id(2));
            end.post(new SendRequest().id(3).read(0, 0).sge(open, 0, 16).signaled());
            // Anywhere but in the long payload.
            int index = Math.floorMod(random.nextInt(-210, 48), valid.length);
            damaging.send(IwarpFrames.with(valid, index, random.nextInt(256)));
            damaging.finish();
            assertEquals(1, Expect.nextCompletion(end.receives).id());
            assertEquals(2, Expect.nextCompletion(end.receives).id());
            clean += Expect.nextCompletion(end.sends).isSuccess() ? 1 : 0;
            assertEquals(QueuePairState.ERR, end.qp.state());
        }
        assertTrue(clean > 100 && clean < 1900, clean + " runs were harmless");
        assertEquals(0, buffer.getLong(0));
        assertEquals(ByteBuffer.allocate(LARGE - 4104), buffer.slice(4104, LARGE - 4104));
    }
}
