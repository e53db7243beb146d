package io.softverbs.provider.timeline;

import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.ring.WorkRing;
import java.lang.StackWalker.StackFrame;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One row of the page. It keeps the objects that it is about, since the application may name them only later. */
final class Event {
    static final int NO_LANE = -1;

    private static final int MAX_FRAMES = 8;
    private static final String PROVIDER = DeviceObserver.class.getPackageName().replace(".hca", "");
    private static final List<String> OWN_PACKAGES = Stream.of(".driver.", ".hca.", ".ring.", ".timeline.")
            .map(PROVIDER::concat)
            .toList();

    final Fields fields = new Fields();
    final int lane;
    long timeNanos;

    /** How many characters it counts for in the recording's bound. */
    int weight;

    /** A queue pair or a shared receive queue. */
    @Nullable
    Object queue;

    @Nullable
    WorkRing ring;

    @Nullable
    Region region;

    List<StackFrame> stack = List.of();

    /** How many more times the application has read the same bytes. */
    long repeats;

    Event(int lane, String kind) {
        this.lane = lane;
        fields.put("kind", kind);
    }

    /** Notes the calling thread, and where in the application it is. */
    Event byCaller() {
        fields.put("thread", Thread.currentThread().getName());
        stack = StackWalker.getInstance()
                .walk(frames -> frames.dropWhile(Event::isOwn).limit(MAX_FRAMES).toList());
        return this;
    }

    private static boolean isOwn(StackFrame frame) {
        return OWN_PACKAGES.stream().anyMatch(frame.getClassName()::startsWith);
    }

    Event about(WorkRing requestRing, int slot) {
        ring = requestRing;
        fields.put("slot", slot);
        return this;
    }

    Event about(Region accessed, long offset, long length) {
        region = accessed;
        fields.put("offset", offset).put("length", length);
        return this;
    }

    Event withText(String text) {
        fields.put("text", text);
        return this;
    }
}
