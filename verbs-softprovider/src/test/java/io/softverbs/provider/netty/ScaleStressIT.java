package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Endpoint;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Large transfers and many queue pairs, with the receive buffer that most hosts allow and a small heap. */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class ScaleStressIT {
    private static final String TRANSPORTS = "io.softverbs.provider.netty.SocketKind#transports";
    private static final int GIB = 1 << 30;

    @BeforeAll
    static void requireASmallHeap() {
        assertTrue(Runtime.getRuntime().maxMemory() <= 256 << 20, "run with -Xmx256m");
    }

    private static Rig rig(String io) {
        return SocketKind.ipv4(io).rig("&rcvbuf=212992");
    }

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void aGibibyteIsWrittenAndReadBetweenMappedFiles(String io, @TempDir Path directory) throws Exception {
        MappedByteBuffer original = map(directory.resolve("original"));
        MappedByteBuffer written = map(directory.resolve("written"));
        MappedByteBuffer read = map(directory.resolve("read"));
        SplittableRandom random = new SplittableRandom(1);
        for (int at = 0; at < GIB; at += Long.BYTES) {
            original.putLong(at, random.nextLong());
        }
        try (Rig rig = rig(io)) {
            Pair pair = rig.pair();
            End end = pair.a();
            MemoryRegion remote =
                    pair.b().pd.register(written, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);

            end.post(new SendRequest()
                    .write(remote.address(), remote.remoteKey())
                    .sge(end.pd.register(original), 0, GIB)
                    .signaled());
            awaitSuccesses(end.sends, 1);
            assertEquals(-1, original.mismatch(written));

            end.post(new SendRequest()
                    .read(remote.address(), remote.remoteKey())
                    .sge(end.pd.register(read, Access.LOCAL_WRITE), 0, GIB)
                    .signaled());
            awaitSuccesses(end.sends, 1);
            assertEquals(-1, original.mismatch(read));
        }
    }

    private static MappedByteBuffer map(Path file) throws IOException {
        try (FileChannel channel =
                FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return channel.map(FileChannel.MapMode.READ_WRITE, 0, GIB);
        }
    }

    static Stream<Arguments> senders() {
        return SocketKind.transports().stream().flatMap(io -> Stream.of(Arguments.of(io, 1), Arguments.of(io, 64)));
    }

    /** Queue pairs of one device share a window; those of 64 devices know nothing of each other, and overrun the target. */
    @ParameterizedTest(name = "{0} from {1} devices")
    @MethodSource("senders")
    void sixtyFourQueuePairsSendingToOneDeviceAllFinish(String io, int devices) throws InterruptedException {
        int messages = 60;
        try (Rig rig = rig(io)) {
            List<Device> senders = Stream.generate(rig::open).limit(devices).toList();
            List<Pair> pairs = new ArrayList<>();
            for (int i = 0; i < 64; i++) {
                Pair pair = rig.connect(
                        rig.end(senders.get(i % devices), QueuePairType.RC), rig.end(rig.first(), QueuePairType.RC));
                IntStream.range(0, messages).forEach(pair.b()::receive);
                pair.a().fill(0, End.MEMORY_BYTES);
                pairs.add(pair);
            }

            for (Pair pair : pairs) {
                pair.a()
                        .post(IntStream.range(0, messages)
                                .mapToObj(id -> pair.a().send(id, End.MEMORY_BYTES))
                                .toArray(SendRequest[]::new));
            }

            for (Pair pair : pairs) {
                awaitSuccesses(pair.a().sends, messages);
                awaitSuccesses(pair.b().receives, messages);
                Expect.assertHolds(pair.b().memory, 0, Expect.bytesOf(pair.a().memory, 0, End.MEMORY_BYTES));
            }
        }
    }

    @ParameterizedTest
    @MethodSource(TRANSPORTS)
    void tenThousandQueuePairsEachExchangeAMessage(String io) throws InterruptedException {
        int count = 10_000;
        try (Rig rig = rig(io)) {
            List<Crowd> crowds = List.of(new Crowd(rig.first(), count), new Crowd(rig.second(), count));
            for (int i = 0; i < count; i++) {
                QueuePair a = crowds.get(0).queuePairs.get(i);
                QueuePair b = crowds.get(1).queuePairs.get(i);
                Endpoint endpointOfA = a.endpoint();
                a.connect(b.endpoint());
                b.connect(endpointOfA);
                crowds.get(0).expect(i);
                crowds.get(1).expect(i);
            }

            for (int i = 0; i < count; i++) {
                crowds.get(0).greet(i);
                crowds.get(1).greet(i);
            }

            for (Crowd crowd : crowds) {
                awaitSuccesses(crowd.completions, 2 * count);
                for (int i = 0; i < count; i++) {
                    assertEquals(i + 1, crowd.inbox.getLong(8L * i));
                }
            }
        }
    }

    private static void awaitSuccesses(CompletionQueue queue, int count) throws InterruptedException {
        WorkCompletion[] batch = WorkCompletion.array(1);
        for (int i = 0; i < count; i++) {
            assertEquals(1, queue.poll(batch, Duration.ofMinutes(4)), "completion " + i);
            assertTrue(batch[0].isSuccess(), batch[0]::toString);
        }
    }

    /** The queue pairs of one device. Each sends its place in the list, from 1, to the same place in the peer's inbox. */
    private static final class Crowd {
        final CompletionQueue completions;
        final MemoryRegion inbox;
        final List<QueuePair> queuePairs;

        Crowd(Device device, int count) {
            ProtectionDomain domain = device.allocateProtectionDomain();
            completions = device.createCompletionQueue(2 * count);
            inbox = domain.register(ByteBuffer.allocateDirect(8 * count), Access.LOCAL_WRITE);
            QueuePairConfig config = QueuePairConfig.reliable(completions)
                    .maxSendRequests(4)
                    .maxReceiveRequests(4)
                    .maxInlineData(8);
            queuePairs = Stream.generate(() -> domain.createQueuePair(config))
                    .limit(count)
                    .toList();
        }

        void expect(int index) {
            queuePairs.get(index).postReceive(new ReceiveRequest().sge(inbox, 8L * index, 8));
        }

        void greet(int index) {
            ByteBuffer greeting =
                    ByteBuffer.allocate(8).order(ByteOrder.nativeOrder()).putLong(0, index + 1);
            queuePairs
                    .get(index)
                    .postSend(new SendRequest().send().inline(greeting).signaled());
        }
    }
}
