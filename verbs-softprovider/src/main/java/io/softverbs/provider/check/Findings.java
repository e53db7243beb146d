package io.softverbs.provider.check;

import io.softverbs.provider.engine.Log;
import java.util.ArrayList;
import java.util.List;

/** The checker's reports. */
final class Findings {
    private static final int MAX_KEPT = 64;

    private final Log log;
    private final boolean enabled;
    private final List<String> reports = new ArrayList<>();
    private long unlisted;

    Findings(Log log, boolean enabled) {
        this.log = log;
        this.enabled = enabled;
    }

    void changed(Range range) {
        Posted request = range.request;
        if (!request.reportedAsChanged) {
            request.reportedAsChanged = true;
            add(
                    "the buffer of " + request + " (" + range + ") was "
                            + (request.incoming
                                    ? "written by the application while it was posted; it belongs to the device until the completion is polled"
                                    : "changed before its completion was polled; wait for that or a later completion of the queue, or send inline"));
        }
    }

    void lostRegion(Posted request) {
        if (request.lostRegion != null) {
            add(request.lostRegion + " while " + request
                    + " was outstanding; poll its completion, or close or flush its" + " queue, first");
            request.lostRegion = null;
        }
    }

    void unfenced(Posted sender, boolean inline, Range source) {
        add(
                sender + " sends what the earlier " + source.request + " fetches (" + source + "), "
                        + (inline
                                ? "but inline data is copied at the post; poll that completion first"
                                : "and has no fence, so it may send the old bytes; post it fenced(), or poll that completion first"));
    }

    private void add(String report) {
        if (!enabled) {
            return;
        }
        log.warn("buffer checker: " + report);
        if (reports.size() < MAX_KEPT) {
            reports.add(report);
        } else {
            unlisted++;
        }
    }

    List<String> take() {
        List<String> taken = new ArrayList<>(reports);
        if (unlisted > 0) {
            taken.add("and " + unlisted + " more");
        }
        reports.clear();
        unlisted = 0;
        return List.copyOf(taken);
    }
}
