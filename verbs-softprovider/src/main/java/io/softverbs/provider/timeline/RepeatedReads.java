package io.softverbs.provider.timeline;

import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.memory.Region;
import java.util.Map;

/** Keeps a loop that waits for memory to change from filling the recording. One serves one thread on one device. */
final class RepeatedReads {
    private static final int MAX_RANGES = 256;

    private record Range(Region region, long offset, long length) {}

    private record Read(String data, Event event) {}

    /** What the thread has read since it last did or saw anything new. */
    private final Map<Range, Read> reads = new BoundedMap<>(MAX_RANGES);

    /** Counts the read on its earlier event and returns true, if it finds what it found then. */
    boolean repeats(Region region, long offset, long length, String data) {
        Read earlier = reads.get(new Range(region, offset, length));
        if (earlier == null) {
            return false;
        }
        if (!earlier.data.equals(data)) {
            reads.clear();
            return false;
        }
        earlier.event.repeats++;
        return true;
    }

    void add(Region region, long offset, long length, String data, Event event) {
        reads.put(new Range(region, offset, length), new Read(data, event));
    }

    /** The thread has done something else, so its next reads are news whatever they find. */
    void clear() {
        reads.clear();
    }
}
