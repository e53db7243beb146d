package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.provider.testing.End;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Regions with every kind of access in one buffer, with guard bytes between them. What nobody may read holds a secret.
 */
final class GuardedRegions {
    static final int REGION_BYTES = 4096;
    /** Where the window and the posted entries begin in their regions, and how far they stay from the end. */
    static final int MARGIN = 256;

    static final int INNER_BYTES = REGION_BYTES - 2 * MARGIN;

    private static final int GUARD_BYTES = 64;
    private static final int REGIONS = 6;
    private static final int LOCAL = 2;

    /** Has every right. */
    final MemoryRegion open;
    /** Takes receives and the results of reads, between its margins. */
    final MemoryRegion local;
    /** A peer reaches it only through a window between its margins. */
    final MemoryRegion windowed;

    final MemoryWindow window;
    /** The regions, each as a peer would name it, and the window once it is bound. */
    final List<Target> targets = new ArrayList<>();

    private final ByteBuffer memory = ByteBuffer.allocateDirect(startOf(REGIONS));
    private final BitSet writable = new BitSet();
    private final long secret;
    private final byte[] original;

    record Target(long address, int length, int remoteKey, int localKey) {}

    /** The flag says whether the margins may be touched. They may when a fuzzer rewrites this domain's own WQEs. */
    GuardedRegions(ProtectionDomain pd, long secret, boolean withMargins) {
        this.secret = secret;
        for (int at = 0; at < memory.capacity(); at += Long.BYTES) {
            memory.putLong(at, secret);
        }
        int margin = withMargins ? 0 : MARGIN;
        open = add(pd, 0, true, End.allRights());
        add(pd, 0, false, Access.REMOTE_READ);
        local = add(pd, margin, true, Access.LOCAL_WRITE);
        windowed = add(pd, margin, true, Access.LOCAL_WRITE, Access.WINDOW_BIND);
        add(pd.device().allocateProtectionDomain(), REGION_BYTES / 2, false, End.allRights());
        add(pd, REGION_BYTES / 2, false, End.allRights()).close();
        window = pd.allocateWindow(MemoryWindow.Type.TYPE_2);
        original = contents();
    }

    /** Registers the next region. All but its margins may be read, and perhaps written. */
    private MemoryRegion add(ProtectionDomain pd, int margin, boolean mayChange, Access... access) {
        int start = startOf(targets.size());
        byte[] readable = new byte[REGION_BYTES - 2 * margin];
        Arrays.fill(readable, (byte) (targets.size() + 1));
        memory.put(start + margin, readable);
        writable.set(start + margin, start + REGION_BYTES - margin, mayChange);
        MemoryRegion region = pd.register(memory.slice(start, REGION_BYTES), access);
        targets.add(new Target(region.address(), REGION_BYTES, region.remoteKey(), region.localKey()));
        return region;
    }

    SendRequest bind(int keyTag) {
        Access[] rights = {Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC};
        return new SendRequest().bindWindow(window, keyTag, WindowBinding.of(windowed, MARGIN, INNER_BYTES, rights));
    }

    void openWindow(QueuePair qp) {
        qp.postSend(bind(1));
        targets.add(1, new Target(windowed.address() + MARGIN, INNER_BYTES, window.remoteKey(), window.remoteKey()));
    }

    /** Takes the memory of the posted receives and reads away; from now on it must not change. */
    void closeLocal() {
        local.close();
        int start = startOf(LOCAL);
        if (writable.get(start + MARGIN)) {
            writable.clear(start, start + REGION_BYTES);
            memory.get(start + MARGIN, original, start + MARGIN, INNER_BYTES);
        }
    }

    private static int startOf(int region) {
        return GUARD_BYTES + region * (GUARD_BYTES + REGION_BYTES);
    }

    /** Returns every key, address and length that means something here. */
    long[] numbers() {
        return targets.stream()
                .flatMapToLong(t -> LongStream.of(t.remoteKey, t.localKey, t.address, t.address + t.length, t.length))
                .toArray();
    }

    void assertNoSecretIn(ByteBuffer sent) {
        for (int at = sent.position(); at <= sent.limit() - Long.BYTES; at++) {
            assertTrue(sent.getLong(at) != secret, "the device sent bytes that nobody may read");
        }
    }

    private byte[] contents() {
        byte[] contents = new byte[memory.capacity()];
        memory.get(0, contents);
        return contents;
    }

    void assertIntact() {
        byte[] now = contents();
        for (int from = 0; from < original.length; ) {
            int next = writable.nextSetBit(from);
            int to = next < 0 ? original.length : next;
            int changed = Arrays.mismatch(original, from, to, now, from, to);
            assertEquals(-1, changed < 0 ? -1 : from + changed, "the first byte written without a right");
            from = next < 0 ? to : writable.nextClearBit(to);
        }
    }
}
