package io.softverbs.examples.simulate;

import io.softverbs.api.WorkRequest;

/** The local buffer of a request or a receive, in pieces that have guard bytes between them. */
final class ScatteredBuffer {
    private final DeviceModel node;
    private final int length;
    private final int[] offsets;
    private final int[] lengths;

    ScatteredBuffer(RunContext context, DeviceModel node, int length, int mostPieces) {
        this.node = node;
        this.length = length;
        offsets = new int[context.between(1, mostPieces)];
        lengths = new int[offsets.length];
        for (int i = 0, left = length; i < offsets.length; i++) {
            lengths[i] = i == offsets.length - 1 ? left : context.between(0, left);
            offsets[i] = node.memory.allocate(context, lengths[i]);
            left -= lengths[i];
        }
    }

    void addTo(WorkRequest<?> request) {
        for (int i = 0; i < offsets.length; i++) {
            request.addSge(node.local, offsets[i], lengths[i]);
        }
    }

    ScatteredBuffer store(byte[] bytes) {
        for (int i = 0, done = 0; i < offsets.length; done += lengths[i++]) {
            node.memory.store(offsets[i], bytes, done, lengths[i]);
        }
        return this;
    }

    /** Returns the first bytes, which the device was free to write. The rest must still be untouched at the end. */
    byte[] collect(int count) {
        byte[] bytes = new byte[count];
        for (int i = 0, done = 0; i < offsets.length && done < count; done += lengths[i++]) {
            node.memory.collect(offsets[i], bytes, done, Math.min(lengths[i], count - done));
        }
        return bytes;
    }

    byte[] collect() {
        return collect(length);
    }
}
