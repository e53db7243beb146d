package io.softverbs.provider.check;

import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.ring.WorkRing;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request whose memory belongs to the device, since the application has not yet polled the completion that frees it. */
final class Posted {
    private static final int MAX_FRAMES = 8;

    /** The ring that it was posted to. */
    final WorkRing ring;

    /** Its ordinal in a send ring, or its slot in a receive ring. */
    final int slot;

    /** Whether the device writes its memory, and does not read it. */
    final boolean incoming;

    final List<Range> ranges = new ArrayList<>(1);

    /** Whether the device is done with it. */
    boolean finished;

    /** What was done to one of its regions, if that is still to be reported. */
    @Nullable
    String lostRegion;

    boolean signaled;
    boolean reportedAsChanged;

    /** The queue pair on which it finished. */
    @Nullable
    Qp finishedOn;

    /** Holds the stack of the post. */
    @Nullable
    Throwable post;

    private final String operation;
    private final long id;
    private final Object queue;

    Posted(WorkRing ring, int slot, boolean incoming, String operation, long id, Object queue) {
        this.ring = ring;
        this.slot = slot;
        this.incoming = incoming;
        this.operation = operation;
        this.id = id;
        this.queue = queue;
    }

    String name() {
        return operation + " " + id;
    }

    /** Returns the application's part of the stack of the post, as lines that follow a finding. */
    String describePost() {
        if (post == null) {
            return "";
        }
        StackTraceElement[] frames = post.getStackTrace();
        String driver = Posted.class.getPackageName().replaceFirst("check$", "driver.");
        int first = 0;
        while (first < frames.length && !frames[first].getClassName().startsWith(driver)) {
            first++;
        }
        while (first < frames.length && frames[first].getClassName().startsWith(driver)) {
            first++;
        }
        StringBuilder text = new StringBuilder("\n  " + name() + " was posted");
        Arrays.stream(frames)
                .skip(first)
                .limit(MAX_FRAMES)
                .forEach(frame -> text.append("\n    at ").append(frame));
        return text.toString();
    }

    @Override
    public String toString() {
        return name() + " on " + queue;
    }
}
