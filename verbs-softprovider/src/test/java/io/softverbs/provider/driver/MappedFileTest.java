package io.softverbs.provider.driver;

import static io.softverbs.provider.testing.Expect.assertRefused;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.io.TempDir;

/** An access to a mapped file that fails, as on a full disk or after a truncation, fails its request. */
class MappedFileTest {
    private static final int KEPT = 64 * 1024;

    @TempDir
    Path directory;

    /** Registers a mapping whose bytes from {@link #KEPT} on have no file behind them. */
    private MemoryRegion truncated(End end) throws IOException {
        Path path = Files.createTempFile(directory, "mapped", "");
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MemoryRegion region =
                    end.pd.register(file.map(FileChannel.MapMode.READ_WRITE, 0, 2 * KEPT), End.allRights());
            file.truncate(KEPT);
            return region;
        }
    }

    /** Compiled code is what loses such a failure, so each check follows enough good requests to compile it. */
    private static void warmUp(Pair pair, MemoryRegion remote) {
        SendRequest write = pair.a().write(1, remote, 64);
        SendRequest read = pair.a().read(2, remote, 64);
        for (int i = 0; i < 3000; i++) {
            pair.a().post(write);
            pair.a().post(read);
            pair.a().sent(1);
            pair.a().sent(2);
        }
    }

    @OnEachTransport
    void aPeersRequestIsRefused(Rig rig) throws IOException {
        Pair warm = rig.pair();
        warmUp(warm, truncated(warm.b()));
        for (int length : List.of(1, 64, 4096, 32_768)) {
            assertPeerRefuses(
                    rig, length, region -> new SendRequest().write(region.address() + KEPT, region.remoteKey()));
            assertPeerRefuses(
                    rig, length, region -> new SendRequest().read(region.address() + KEPT, region.remoteKey()));
        }
        if (!rig.isIwarp()) {
            assertPeerRefuses(
                    rig, 8, region -> new SendRequest().fetchAndAdd(region.address() + KEPT, region.remoteKey(), 1));
        }
    }

    private void assertPeerRefuses(Rig rig, int length, Function<MemoryRegion, SendRequest> request)
            throws IOException {
        Pair pair = rig.pair();
        pair.a().post(request.apply(truncated(pair.b())).sge(pair.a().memory, 0, length));
        pair.b().raised(AsyncEvent.Type.QP_ACCESS_ERR, "truncated");
        pair.a().awaitState(QueuePairState.ERR);
        pair.a().qp.close();
    }

    @OnEachTransport
    void aLocalEntryFailsItsCompletion(Rig rig) throws IOException {
        Pair receiving = rig.pair();
        MemoryRegion inbox = truncated(receiving.b());
        warmUp(receiving, inbox);
        receiving.b().qp.postReceive(new ReceiveRequest().id(3).sge(inbox, KEPT, 64));
        receiving.a().post(receiving.a().send(4, 64));
        receiving.b().receiveFailed(3, CompletionStatus.LOC_PROT_ERR, "disk is full");

        Pair sending = rig.pair();
        SendRequest write = sending.a().write(5, sending.b().memory, 0).sge(truncated(sending.a()), KEPT, 64);
        assertRefused(Errno.EINVAL, () -> sending.a().post(write.inline(true)), "inline");
        sending.a().post(write.inline(false));
        sending.a().sendFailed(5, CompletionStatus.LOC_PROT_ERR, "truncated");
    }
}
