package io.softverbs.provider.check;

import io.softverbs.provider.ring.WorkRing;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request whose memory belongs to the device, since the application has not yet polled the completion that frees it. */
final class Posted {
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

    @Override
    public String toString() {
        return operation + " " + id + " on " + queue;
    }
}
