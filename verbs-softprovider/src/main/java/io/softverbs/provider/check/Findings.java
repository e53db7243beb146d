package io.softverbs.provider.check;

import io.softverbs.provider.engine.Task;
import io.softverbs.provider.hca.Hca;
import java.util.ArrayList;
import java.util.List;

/** The checker's reports. */
final class Findings {
    private static final int MAX_KEPT = 64;

    private final Hca hca;
    private final boolean enabled;
    private final Task logger;
    private final List<String> reports = new ArrayList<>();
    /** The reports that wait for the engine's lock, which the device's log needs. */
    private final List<String> unlogged = new ArrayList<>();

    private long unlisted;

    Findings(Hca hca, boolean enabled, Object monitor) {
        this.hca = hca;
        this.enabled = enabled;
        logger = new Task() {
            @Override
            protected void run() {
                synchronized (monitor) {
                    log();
                }
            }
        };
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
                    + " was outstanding; poll its completion, or close or flush its queue, first");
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
        if (unlogged.size() < MAX_KEPT) {
            unlogged.add(report);
            hca.engine().signal(logger);
        }
        if (reports.size() < MAX_KEPT) {
            reports.add(report);
        } else {
            unlisted++;
        }
    }

    /** Writes the new reports to the log; the caller holds the engine's lock. */
    void log() {
        unlogged.forEach(report -> hca.log().warn("buffer checker: " + report));
        unlogged.clear();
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
