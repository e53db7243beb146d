package io.softverbs.provider.check;

import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.WorkRing;
import java.util.List;

/** Finds a request whose memory the device is still to fill for an earlier one. */
@SuppressWarnings("ReferenceEquality") // rings have identity
final class ConflictCheck {
    private final Findings findings;

    ConflictCheck(Findings findings) {
        this.findings = findings;
    }

    /** Reports a range that the device is to fill for two requests, unless a fence puts them in order. */
    void checkOverlap(Range range, int lastFence) {
        WatchedRegion region = range.region;
        if (region.hasOverlapped || region.allowsOverlap()) {
            return;
        }
        WorkRing ring = range.request.ring;
        for (Range earlier : region.incoming.overlapping(range.offset, range.length, RangeSet.ALL)) {
            if (!(ring instanceof SendRing && earlier.request.ring == ring && earlier.request.slot - lastFence < 0)) {
                region.hasOverlapped = true;
                findings.overlap(range, earlier);
                return;
            }
        }
    }

    /** Reports a request that sends what an earlier READ or atomic of its queue may not have fetched yet. */
    void checkFence(Posted sender, List<Range> ranges, boolean inline, int lastFence) {
        for (Range range : ranges) {
            for (Range source : range.region.incoming.overlapping(range.offset, range.length, RangeSet.ALL)) {
                if (source.request.ring == sender.ring && (inline || source.request.slot - lastFence >= 0)) {
                    findings.unfenced(sender, inline, source);
                    return;
                }
            }
        }
    }
}
