package io.softverbs.provider.api;

import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.CompletionStatus.REM_ACCESS_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EBUSY;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.CounterNames;
import io.softverbs.api.Device;
import io.softverbs.api.Labeled;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.RequestFailedException;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The parts of the API that libibverbs has no counterpart for. */
class ConveniencesTest {
    @Test
    void aRemoteBufferHasAFixedByteForm() {
        RemoteBuffer buffer = new RemoteBuffer(0xF102030405060708L, 0x89ABCDEF, 1L << 33);
        byte[] bytes = buffer.toBytes();
        assertEquals("f10203040506070889abcdef0000000200000000", HexFormat.of().formatHex(bytes));
        assertEquals(buffer, RemoteBuffer.fromBytes(Arrays.copyOf(bytes, 56)));
        assertEquals(new RemoteBuffer(0xF102030405060710L, 0x89ABCDEF, 4), buffer.slice(8, 4));
        assertThrows(IndexOutOfBoundsException.class, () -> buffer.slice(1, 1L << 33));
        assertRefused(EINVAL, () -> RemoteBuffer.fromBytes(new byte[19]), 20, 19);
        bytes[12] = -1;
        assertRefused(EINVAL, () -> RemoteBuffer.fromBytes(bytes), "negative");
    }

    @OnEachTransport
    void aChainReachesARemoteBufferAtOffsets(Rig rig) {
        Pair pair = rig.pair();
        End a = pair.a();
        RemoteBuffer remote = pair.b().memory.remoteBuffer().slice(64, 64);
        a.memory.putLong(0, 40);
        SendRequest last =
                new SendRequest().read(remote, 8).sge(a.memory, 24, 8).signaled();
        last.next(last);
        a.qp.postSend(SendRequest.chain(List.of(
                new SendRequest().write(remote, 8).sge(a.memory, 0, 8).inlined(),
                new SendRequest().fetchAndAdd(remote, 8, 2).sge(a.memory, 8, 8),
                new SendRequest().compareAndSwap(remote, 8, 42, 7).sge(a.memory, 16, 8),
                last)));
        a.memory.putLong(0, 0);
        a.sent(0);
        assertEquals(List.of(40L, 42L, 7L), List.of(a.memory.getLong(8), a.memory.getLong(16), a.memory.getLong(24)));
        assertEquals(7, pair.b().memory.getLong(72));
        assertRefused(EINVAL, () -> ReceiveRequest.chain(List.<ReceiveRequest>of()), "empty");
    }

    @OnSimulation
    void buffersAndIntsAreCopiedAcrossTheSeamsOfARegion(Rig rig) {
        End end = rig.end(rig.first(), RC);
        MemoryRegion joined = end.pd.register(List.of(ByteBuffer.allocate(10), ByteBuffer.allocateDirect(90)));
        byte[] data = pattern(1, 50);
        ByteBuffer source = ByteBuffer.wrap(data).position(5).asReadOnlyBuffer();
        joined.put(3, source);
        assertEquals(50, source.position());
        assertHolds(joined, 3, Arrays.copyOfRange(data, 5, 50));
        ByteBuffer target = ByteBuffer.allocateDirect(60).position(5).limit(50);
        joined.get(3, target);
        assertEquals(ByteBuffer.wrap(data, 5, 45), target.flip().position(5));
        assertThrows(IndexOutOfBoundsException.class, () -> joined.put(56, target));
        assertThrows(IndexOutOfBoundsException.class, () -> joined.get(-1, target));
        assertEquals(5, target.position());
        for (int offset : new int[] {0, 8, 96}) {
            joined.putInt(offset, 0x01020304);
            assertEquals(0x01020304, joined.getInt(offset));
            assertHolds(
                    joined,
                    offset,
                    ByteBuffer.allocate(4)
                            .order(ByteOrder.nativeOrder())
                            .putInt(0x01020304)
                            .array());
        }
        assertThrows(IndexOutOfBoundsException.class, () -> joined.getInt(97));
        assertRefused(EOPNOTSUPP, joined::buffer, "2 buffers");
        assertEquals(0, end.pd.register(ByteBuffer.allocate(0)).buffer().capacity());

        byte[] backing = new byte[8];
        end.pd.register(ByteBuffer.wrap(backing, 2, 4)).buffer().putInt(0x01020304);
        assertArrayEquals(new byte[] {0, 0, 1, 2, 3, 4, 0, 0}, backing);
    }

    @OnEachTransport
    void objectsLeadToTheirDeviceAndKeepANameAndAContext(Rig rig) {
        Device device = rig.first();
        End end = rig.end(device, RC);
        assertSame(end.pd, end.qp.protectionDomain());
        for (Device found : List.of(
                end.qp.device(),
                end.sends.device(),
                end.memory.device(),
                device.createCompletionChannel().device(),
                end.pd.createSharedReceiveQueue(1, 1).device(),
                end.pd.allocateWindow(MemoryWindow.Type.TYPE_1).device())) {
            assertSame(device, found);
        }
        for (Labeled object : List.of(end.qp, end.sends, end.memory)) {
            assertEquals("", object.name());
            assertNull(object.context());
            object.setName("mine");
            object.setContext(end);
            assertEquals("mine", object.name());
            assertSame(end, object.context());
            assertSays(object.toString(), "\"mine\"");
        }
    }

    private static Pair named(Pair pair) {
        pair.a().qp.setName("to leader");
        pair.a().sends.setName("sends");
        pair.a().memory.setName("staging");
        pair.b().qp.setName("to follower");
        pair.b().memory.setName("log");
        return pair;
    }

    @OnEachTransport
    void refusalsAndFailuresGiveNames(Rig rig) {
        End a = named(rig.pair()).a();
        assertRefused(EINVAL, () -> a.qp.postSend(new SendRequest()), "\"to leader\"");
        ReceiveRequest tooWide = new ReceiveRequest();
        for (int i = 0; i < 40; i++) {
            tooWide.addSge(a.memory, 0, 1);
        }
        assertRefused(EINVAL, () -> a.qp.postReceive(tooWide), "\"to leader\"");
        QueuePairAttributes wrong =
                new QueuePairAttributes().state(QueuePairState.RTS).minRnrTimer(99);
        assertRefused(EINVAL, () -> a.qp.modify(wrong), "\"to leader\"");
        assertRefused(EBUSY, a.sends::close, "\"sends\"", "\"to leader\"");
        assertRefused(EBUSY, a.pd::close, "\"staging\"");
        assertSays(a.qp.dump() + a.sends.dump(), "\"to leader\"", "\"sends\"");
        a.receive(1);
        a.post(a.send(2, End.MEMORY_BYTES + 1));
        a.sendFailed(2, LOC_PROT_ERR, "\"to leader\"", "\"staging\"");
        a.receiveFailed(1, WR_FLUSH_ERR, "\"to leader\"");
    }

    @OnInfiniBand
    void aFailedCompletionThrowsItsExplanationWithThePeersNames(Rig rig) {
        Pair pair = named(rig.pair());
        End a = pair.a();
        a.post(
                a.write(1, pair.b().memory, 8),
                a.request(2, 8).write(pair.b().memory.remoteBuffer(), End.MEMORY_BYTES));
        WorkCompletion first = nextCompletion(a.sends);
        assertSame(first, first.orThrow());
        RequestFailedException failure = assertThrows(RequestFailedException.class, nextCompletion(a.sends)::orThrow);
        assertEquals(List.of(2L, REM_ACCESS_ERR), List.of(failure.id(), failure.status()));
        assertSays(failure.getMessage(), "\"to leader\"", "past the end of the region \"log\"");
        AsyncEvent event = pair.b().raised(AsyncEvent.Type.QP_ACCESS_ERR, "\"to follower\"", "\"log\"");
        pair.b().qp.setContext(pair);
        assertSame(pair, event.context());
    }

    @ParameterizedTest
    @CsvSource({"1,1", "8192,1", "8193,2", "536870912,17", "536870913,18", "8796093022208,31"})
    void anAckTimeoutIsRoundedUp(long nanos, int code) {
        assertEquals(
                code,
                new ConnectionParameters().ackTimeout(Duration.ofNanos(nanos)).ackTimeout());
    }

    @ParameterizedTest
    @CsvSource({"1,1", "10,1", "11,2", "30,3", "41,5", "120,7", "640,12", "1000,14", "491520,31", "491521,0", "655360,0"
    })
    void anRnrWaitIsRoundedUp(long micros, int code) {
        assertEquals(
                code,
                new ConnectionParameters()
                        .minRnrTimer(Duration.ofNanos(1000 * micros))
                        .minRnrTimer());
    }

    @Test
    void aWaitThatHasNoCodeIsRefused() {
        for (Duration wait : List.of(Duration.ZERO, Duration.ofNanos(-1), Duration.ofSeconds(Long.MAX_VALUE))) {
            assertRefused(EINVAL, () -> new QueuePairAttributes().timeout(wait), wait, "at most");
            assertRefused(EINVAL, () -> new QueuePairAttributes().minRnrTimer(wait), wait, "PT0.65536S");
        }
    }

    @OnEachTransport
    void theDeviceHasEveryNamedCounterAndTheClockOfItsTimestamps(Rig rig) throws Exception {
        Device device = rig.first();
        for (Field name : CounterNames.class.getFields()) {
            assertTrue(device.counters().containsKey((String) name.get(null)), name::toString);
        }
        CompletionQueue cq =
                device.createCompletionQueue(CompletionQueueConfig.ofCapacity(4).timestamps());
        Pair pair = rig.connect(rig.end(device, RC, config -> config.sendCq(cq)), rig.end(rig.second(), RC));
        long before = device.clockNanos();
        long stamp = pair.a().run(pair.a().read(1, pair.b().memory, 8)).timestampNanos();
        assertTrue(before < stamp && stamp <= device.clockNanos());
    }
}
