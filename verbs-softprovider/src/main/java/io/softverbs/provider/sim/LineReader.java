package io.softverbs.provider.sim;

import io.softverbs.provider.memory.Region;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Copies memory one line at a time, in any order: the bytes that a READ asks for, or the source of a request. */
@SuppressWarnings("ReferenceEquality") // regions have identity
final class LineReader extends DelayedSteps {
    /** A longer message is read as its packets leave, so that the device need not hold a copy of it. */
    static final int MAX_BYTES = 256 * 1024;

    final ByteBuffer copy;

    private final List<Line> unread = new ArrayList<>();
    private final boolean local;
    private final Runnable onDone;
    private int added;
    private long deadline;
    private boolean done;
    private boolean failed;

    LineReader(WeakDevice device, int bytes, boolean local, Runnable onDone) {
        super(device);
        this.local = local;
        this.onDone = onDone;
        copy = ByteBuffer.allocate(bytes);
    }

    /** Makes these bytes of a region the next of the copy. */
    void add(Region region, long offset, int length) {
        Line.split(region, offset, copy.slice(added, length), unread::add);
        added += length;
    }

    void begin(long newDeadline) {
        deadline = newDeadline;
        device.readers.add(this);
        start();
    }

    boolean isDone() {
        return done;
    }

    /** Returns whether it has every line. If the memory was freed, the transport must find that out for itself. */
    boolean hasCopy() {
        return done && !failed && added > 0;
    }

    boolean reads(Region region) {
        return unread.stream().anyMatch(line -> line.region() == region);
    }

    void finish() {
        hurry(() -> true);
    }

    void cancel() {
        done = true;
        device.engine.remove(this);
        device.readers.remove(this);
    }

    @Override
    int pending() {
        return done ? 0 : Math.max(1, unread.size());
    }

    @Override
    long deadline() {
        return deadline;
    }

    @Override
    void step() {
        if (!unread.isEmpty()) {
            Collections.swap(unread, device.random.nextInt(unread.size()), unread.size() - 1);
            failed |= !device.read(unread.remove(unread.size() - 1), local);
        }
        if (unread.isEmpty()) {
            done = true;
            device.readers.remove(this);
            onDone.run();
        }
    }
}
