package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.io.TempDir;

/** Buffers of the foreign memory API, which the tests reach by reflection because they are compiled for JDK 17. */
@EnabledForJreRange(minVersion = 22)
class ForeignMemoryTest {
    private record Arena(AutoCloseable arena, Object segment, ByteBuffer buffer) {
        static Arena open(String factory) throws ReflectiveOperationException {
            Class<?> arenas = Class.forName("java.lang.foreign.Arena");
            Object arena = arenas.getMethod(factory).invoke(null);
            Object segment =
                    arenas.getMethod("allocate", long.class, long.class).invoke(arena, End.MEMORY_BYTES, 8);
            Object buffer = Class.forName("java.lang.foreign.MemorySegment")
                    .getMethod("asByteBuffer")
                    .invoke(segment);
            return new Arena((AutoCloseable) arena, segment, (ByteBuffer) buffer);
        }

        /** Returns a region whose memory has been freed behind its back. */
        static MemoryRegion freed(End end) throws Exception {
            Arena shared = open("ofShared");
            MemoryRegion region = end.pd.register(shared.buffer, End.allRights());
            shared.arena.close();
            return region;
        }
    }

    @OnEachTransport
    void memoryConfinedToAThreadIsRefusedAndSharedMemoryWorks(Rig rig) throws Exception {
        Pair pair = rig.pair();
        Arena confined = Arena.open("ofConfined");
        Arena shared = Arena.open("ofShared");
        assertRefused(EINVAL, () -> pair.b().pd.register(confined.buffer), "confined", "Arena.ofShared()");
        MemoryRegion region = pair.b().pd.register(shared.buffer, End.allRights());
        byte[] data = pair.a().fill(0, End.MEMORY_BYTES);
        pair.a().run(pair.a().write(1, region, End.MEMORY_BYTES));
        pair.a().run(pair.a().read(2, region, End.MEMORY_BYTES));
        pair.a().run(pair.a().fetchAndAdd(3, region, 0));
        assertHolds(pair.a().memory, 0, data);
        confined.arena.close();
        shared.arena.close();
    }

    @OnEachTransport
    void memoryFreedWhileRegisteredGivesProtectionErrors(Rig rig) throws Exception {
        Adapter.lacks("a device that can see freed memory, where an adapter would write to it");
        for (Verb verb : List.of(Verb.WRITE, Verb.READ, Verb.FETCH_ADD)) {
            for (int length : verb.isAtomic() ? List.of(8) : List.of(8, 60_000)) {
                Pair pair = rig.pair();
                assertLocalFailure(
                        pair, verb.between(pair).sge(Arena.freed(pair.a()), 0, length), LOC_PROT_ERR, "freed");
                pair = rig.pair();
                assertAccessError(
                        pair, verb.at(pair.a(), Arena.freed(pair.b())).sge(pair.a().memory, 0, length), "freed");
            }
        }
        End a = rig.pair().a();
        SendRequest inline = a.send(1, 0).inline(Arena.freed(a), 0, 8);
        assertSame(inline, assertRefused(EINVAL, () -> a.post(inline), "freed").badRequest());
    }

    @OnEachTransport
    void aSegmentRegistersUnlessItIsConfinedOrNoSegment(Rig rig) throws Exception {
        Pair pair = rig.pair();
        Arena confined = Arena.open("ofConfined");
        Arena shared = Arena.open("ofShared");
        assertRefused(EINVAL, () -> pair.b().pd.registerSegment(confined.segment), "confined", "Arena.ofShared()");
        assertRefused(EINVAL, () -> pair.b().pd.registerSegment(shared.buffer), "MemorySegment", "DirectByteBuffer");
        MemoryRegion region = pair.b().pd.registerSegment(shared.segment, End.allRights());
        byte[] data = pair.a().fill(0, End.MEMORY_BYTES);
        pair.a().run(pair.a().write(1, region, End.MEMORY_BYTES));
        assertEquals(ByteBuffer.wrap(data), shared.buffer);
        region.close();
        confined.arena.close();
        shared.arena.close();
    }

    @OnEachTransport(TransportKind.LOOP)
    void aSegmentMayPassFourGibibytes(Rig rig, @TempDir Path directory) throws Exception {
        long length = (4L << 30) + 4096;
        Class<?> arenas = Class.forName("java.lang.foreign.Arena");
        // The file is sparse, so only the pages that are used take room.
        try (AutoCloseable arena = (AutoCloseable) arenas.getMethod("ofShared").invoke(null);
                FileChannel file = FileChannel.open(directory.resolve("sparse"), CREATE_NEW, READ, WRITE)) {
            Object segment = FileChannel.class
                    .getMethod("map", FileChannel.MapMode.class, long.class, long.class, arenas)
                    .invoke(file, FileChannel.MapMode.READ_WRITE, 4, length, arena);
            Pair pair = rig.pair();
            try (MemoryRegion region = pair.b().pd.registerSegment(segment, End.allRights())) {
                assertEquals(length, region.length());
                byte[] data = pair.a().fill(0, 2000);
                long offset = (4L << 30) - 1000;
                pair.a().run(pair.a().request(1, 2000).write(region.address() + offset, region.remoteKey()));
                ByteBuffer inFile = ByteBuffer.allocate(2000);
                file.read(inFile, 4 + offset);
                assertEquals(ByteBuffer.wrap(data), inFile.flip());
            }
        }
    }
}
