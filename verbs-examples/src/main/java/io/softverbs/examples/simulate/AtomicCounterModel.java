package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;

/** A word that all queue pairs add 1 to. If each atomic runs once and alone, no two of them find the same value. */
final class AtomicCounterModel {
    final MemoryRegion region;

    private final DeviceModel node;
    private final int at;
    private final BitSet found = new BitSet();
    private int posted;

    AtomicCounterModel(RunContext context, DeviceModel node) {
        this.node = node;
        at = node.memory.allocate(context, Long.BYTES);
        node.memory.store(at, new byte[Long.BYTES], 0, Long.BYTES);
        region = node.register(at, Long.BYTES, Access.LOCAL_WRITE, Access.REMOTE_ATOMIC);
    }

    static long toWord(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).getLong();
    }

    static byte[] toBytes(long word) {
        return ByteBuffer.allocate(Long.BYTES)
                .order(ByteOrder.nativeOrder())
                .putLong(word)
                .array();
    }

    void onPosted() {
        posted++;
    }

    void onResult(Request request, long value) {
        require(
                value >= 0 && value < posted,
                request,
                " found ",
                value,
                " in a word that ",
                posted,
                " atomics add 1 to");
        require(!found.get((int) value), request, " found ", value, ", as another atomic did");
        found.set((int) value);
    }

    void audit() {
        long value = toWord(node.memory.collect(at, Long.BYTES));
        require(
                value >= found.length() && value <= posted,
                "the shared word of ",
                node,
                " is ",
                value,
                " after ",
                posted,
                " atomics, of which ",
                found.cardinality(),
                " succeeded");
    }
}
