package io.softverbs.provider.driver;

import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Inline data that is given by a raw address comes from the one region of the domain that holds it. */
class InlineByAddressTest {
    private static SendRequest inlineWrite(Pair pair, long address, int length) {
        MemoryRegion target = pair.b().memory;
        return new SendRequest()
                .id(1)
                .write(target.address(), target.remoteKey())
                .addSge(address, length, 0)
                .inline(true)
                .signaled();
    }

    @OnEachTransport(TransportKind.SIMULATED)
    void regionsThatOverlapComeAndGo(Rig rig) {
        SplittableRandom random = new SplittableRandom(4);
        Pair pair = rig.pair();
        // They lie on both sides of the address at which a long turns negative.
        long base = Long.MAX_VALUE - 1000;
        List<MemoryRegion> regions = new ArrayList<>();
        int found = 0;
        for (int round = 0; round < 3000; round++) {
            if (regions.size() == 40) {
                regions.remove(random.nextInt(regions.size())).close();
            }
            ByteBuffer bytes = ByteBuffer.wrap(pattern(round, random.nextInt(120)));
            regions.add(pair.a().pd.register(bytes, base + random.nextInt(2000)));
            long address = base + random.nextInt(2000);
            int length = 1 + random.nextInt(16);
            List<MemoryRegion> holders = regions.stream()
                    .filter(region ->
                            address - region.address() >= 0 && address - region.address() + length <= region.length())
                    .toList();
            SendRequest write = inlineWrite(pair, address, length);
            if (holders.size() == 1) {
                pair.a().run(write);
                rig.settle();
                MemoryRegion holder = holders.get(0);
                assertHolds(pair.b().memory, 0, Expect.bytesOf(holder, address - holder.address(), length));
                found++;
            } else {
                assertRefused(Errno.EINVAL, () -> pair.a().post(write), "lies in " + holders.size() + " regions");
            }
        }
        assertTrue(found > 500, found + " posts had exactly one region");
    }

    /** A scan for each post would look at twenty billion regions, and so pass any test's timeout. */
    @OnEachTransport(TransportKind.LOOP)
    void aPostDoesNotScanAllRegions(Rig rig) {
        Pair pair = rig.pair();
        ByteBuffer bytes = ByteBuffer.wrap(pattern(1, 8));
        List<MemoryRegion> regions = new ArrayList<>();
        for (int i = 0; i < 100_000; i++) {
            regions.add(pair.a().pd.register(bytes));
        }
        for (int i = 0; i < 2 * regions.size(); i++) {
            pair.a().run(inlineWrite(pair, regions.get(i / 2).address(), 8));
        }
        assertHolds(pair.b().memory, 0, pattern(1, 8));
    }

    @OnEachTransport(TransportKind.LOOP)
    void aRegionIsFoundWhereItWasRegisteredAgain(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion region = pair.a().pd.register(ByteBuffer.allocate(8));
        long old = region.address();

        region.reregister(ByteBuffer.wrap(pattern(2, 16)));

        assertRefused(Errno.EINVAL, () -> pair.a().post(inlineWrite(pair, old, 8)), "0 regions");
        pair.a().run(inlineWrite(pair, region.address(), 16));
        assertHolds(pair.b().memory, 0, pattern(2, 16));
        region.reregister(rig.first().allocateProtectionDomain());
        assertRefused(Errno.EINVAL, () -> pair.a().post(inlineWrite(pair, region.address(), 8)), "0 regions");
    }
}
