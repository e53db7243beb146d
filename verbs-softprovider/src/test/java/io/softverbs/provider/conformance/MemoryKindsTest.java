package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Access.REMOTE_ATOMIC;
import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.jupiter.api.io.TempDir;

/** Every kind of buffer as source and target, and regions made of several. */
class MemoryKindsTest {
    private static final Access[] NO_ATOMICS = {LOCAL_WRITE, REMOTE_READ, REMOTE_WRITE};
    private static final int LENGTH = 10_003;

    @OnEachTransport
    void heapDirectMappedAndJoinedBuffersCarryEveryOperation(Rig rig, @TempDir Path directory) {
        Pair pair = rig.pair();
        List<Supplier<List<ByteBuffer>>> kinds = List.of(
                () -> List.of(ByteBuffer.allocate(LENGTH + 5).position(5)),
                () -> List.of(ByteBuffer.allocateDirect(LENGTH + 9).position(3).limit(LENGTH + 3)),
                () -> List.of(map(directory)),
                () -> List.of(
                        ByteBuffer.allocate(1),
                        ByteBuffer.allocate(0),
                        ByteBuffer.allocateDirect(4100),
                        ByteBuffer.allocate(LENGTH - 4104),
                        ByteBuffer.allocate(3)));
        int seed = 0;
        for (Supplier<List<ByteBuffer>> localKind : kinds) {
            for (Supplier<List<ByteBuffer>> remoteKind : kinds) {
                List<ByteBuffer> remoteBuffers = remoteKind.get();
                MemoryRegion local = pair.a().pd.register(localKind.get(), NO_ATOMICS);
                MemoryRegion remote = pair.b().pd.register(remoteBuffers, NO_ATOMICS);
                for (Verb verb : List.of(Verb.SEND, Verb.READ, Verb.WRITE)) {
                    byte[] data = pattern(++seed, LENGTH);
                    (verb.fetches() ? remote : local).put(0, data);
                    if (verb.isSend()) {
                        pair.b().qp.postReceive(new ReceiveRequest().id(2).sge(remote, 0, LENGTH));
                    }
                    pair.a().run(verb.at(pair.a(), remote).sge(local, 0, LENGTH));
                    assertHolds(local, 0, data);
                    assertArrayEquals(data, join(remoteBuffers));
                }
                pair.b().received(2);
            }
        }
    }

    private static ByteBuffer map(Path directory) {
        try (FileChannel file = FileChannel.open(
                Files.createTempFile(directory, "region", ""), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, LENGTH);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static byte[] join(List<ByteBuffer> buffers) {
        ByteBuffer joined = ByteBuffer.allocate(LENGTH);
        buffers.forEach(buffer -> joined.put(buffer.duplicate()));
        return joined.array();
    }

    @OnEachTransport
    void regionIgnoresLaterChangesToItsBuffersPositionAndLimit(Rig rig) {
        Pair pair = rig.pair();
        ByteBuffer buffer = Adapter.buffer(24).position(8).limit(16);
        MemoryRegion region = pair.b().pd.register(buffer, NO_ATOMICS);
        buffer.position(0).limit(1);
        byte[] data = pair.a().fill(0, 8);
        pair.a().run(Verb.WRITE.at(pair.a(), region));
        assertEquals(8, region.length());
        assertEquals(ByteBuffer.allocate(24).put(8, data), buffer.clear());
        assertThrows(IndexOutOfBoundsException.class, () -> region.getLong(1));
    }

    @OnEachTransport
    void memoryThatCannotServeARightIsRefusedAtRegistration(Rig rig) {
        ProtectionDomain pd = rig.first().allocateProtectionDomain();
        ByteBuffer direct = ByteBuffer.allocateDirect(64);
        assertRefused(EINVAL, () -> pd.register(direct.asReadOnlyBuffer(), LOCAL_WRITE), "read-only");
        assertRefused(EINVAL, () -> pd.register(ByteBuffer.allocate(8), LOCAL_WRITE, REMOTE_ATOMIC), "direct");
        assertRefused(EINVAL, () -> pd.register(direct, 0x1004L, LOCAL_WRITE, REMOTE_ATOMIC), "modulo 8");
        assertEquals(
                3, pd.register(direct.position(3), LOCAL_WRITE, REMOTE_ATOMIC).address() % 8);
    }

    @OnEachTransport
    void offsetsPassFourGibibytes(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion source = huge(pair.a(), 4096);
        MemoryRegion target = huge(pair.b(), 4096);
        long offset = source.length() - 12_000;
        byte[] data = pattern(4, 12_000);
        source.put(offset, data);
        pair.a()
                .run(Verb.WRITE
                        .at(pair.a(), target.address() + offset, target.remoteKey())
                        .sge(source, offset, 12_000));
        assertTrue(offset > 1L << 32);
        assertHolds(target, offset, data);
    }

    @OnEachTransport(TransportKind.LOOP)
    void largestMessageArrives(Rig rig) {
        Pair pair = rig.pair();
        long length = pair.a().device.queryPort().maxMessageSize();
        MemoryRegion source = huge(pair.a(), 2047);
        MemoryRegion target = huge(pair.b(), 2047);
        source.putLong(length - 8, 42);
        pair.b().qp.postReceive(new ReceiveRequest().id(2).sge(target, 0, length));
        pair.a().run(pair.a().send(1, 0).sge(source, 0, length));
        assertEquals(1L << 31, pair.b().received(2).byteLength());
        assertEquals(42, target.getLong(length - 8));
    }

    /** Registers one mebibyte that many times over, followed by another. */
    private static MemoryRegion huge(End end, int repeats) {
        List<ByteBuffer> buffers = new ArrayList<>(Collections.nCopies(repeats, ByteBuffer.allocate(1 << 20)));
        buffers.add(ByteBuffer.allocate(1 << 20));
        return end.pd.register(buffers, NO_ATOMICS);
    }

    @OnEachTransport
    void longMessagesGoBothWaysAtOnce(Rig rig) {
        Pair pair = rig.pair();
        int length = (2 << 20) + 1;
        byte[] data = pattern(2, length);
        List<MemoryRegion> targets = new ArrayList<>();
        for (Pair way : List.of(pair, new Pair(pair.b(), pair.a()))) {
            MemoryRegion local = way.a().pd.register(Adapter.buffer(data));
            MemoryRegion remote = way.b().register(length);
            MemoryRegion back = way.a().register(length);
            way.a()
                    .post(
                            way.a().write(1, remote, 0).sge(local, 0, length),
                            way.a().read(2, remote, 0).sge(back, 0, length));
            targets.add(back);
        }
        for (End end : List.of(pair.a(), pair.b())) {
            end.sent(1);
            end.sent(2);
        }
        targets.forEach(target -> assertHolds(target, 0, data));
    }

    @OnEachTransport
    void aMappedFileWithRelaxedOrderingTakesAWrite(Rig rig, @TempDir Path directory) {
        Pair pair = rig.pair();
        ByteBuffer mapped = map(directory);
        MemoryRegion region = pair.b().pd.register(mapped, LOCAL_WRITE, REMOTE_WRITE, Access.RELAXED_ORDERING);
        assertEquals(Set.of(LOCAL_WRITE, REMOTE_WRITE, Access.RELAXED_ORDERING), region.access());
        byte[] data = pair.a().fill(0, LENGTH);
        pair.a().run(pair.a().write(1, region, LENGTH));
        assertEquals(ByteBuffer.wrap(data), mapped);
    }

    @OnEachTransport(TransportKind.LOOP)
    void aProfileCanLackWhatARealAdapterLacks(Rig rig) {
        Profile lacking = Profile.DEFAULT
                .withCapability(Capability.HEAP_MEMORY, false)
                .withCapability(Capability.JOINED_MEMORY, false)
                .withCapability(Capability.IGNORE_OVERFLOW, false);
        End end = rig.options(options -> options.profile(lacking)).pair().a();
        ByteBuffer direct = ByteBuffer.allocateDirect(8);
        assertRefused(Errno.EOPNOTSUPP, () -> end.pd.register(ByteBuffer.allocate(8)), "HEAP_MEMORY");
        assertRefused(Errno.EOPNOTSUPP, () -> end.memory.reregister(ByteBuffer.allocate(8)), "HEAP_MEMORY");
        assertRefused(Errno.EOPNOTSUPP, () -> end.pd.register(List.of(direct, direct), 64L), "JOINED_MEMORY");
        assertRefused(
                Errno.EOPNOTSUPP,
                () -> end.device.createCompletionQueue(
                        CompletionQueueConfig.ofCapacity(1).ignoreOverrun()),
                "IGNORE_OVERFLOW");
        assertRefused(
                Errno.EOPNOTSUPP,
                () -> end.pd.createQueuePair(
                        QueuePairConfig.reliable(end.sends).with(QueuePairConfig.Flag.IGNORE_SEND_OVERFLOW)),
                "IGNORE_OVERFLOW");
    }
}
