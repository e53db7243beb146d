package io.softverbs.provider.check;

import io.softverbs.provider.engine.Task;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * The checker's findings. A report is logged and kept for the application to take. What may be meant, though it seldom
 * is, is only logged unless the checker is strict.
 */
final class Findings {
    private static final int MAX_KEPT = 64;
    private static final int MAX_NAMED = 8;

    private final Hca hca;
    private final boolean enabled;
    private final boolean strict;
    private final Task logger;
    private final List<String> reports = new ArrayList<>();
    /** The reports that wait for the engine's lock, which the device's log needs. */
    private final List<String> unlogged = new ArrayList<>();

    private long unlisted;

    Findings(Hca hca, boolean enabled, boolean strict, Object monitor) {
        this.hca = hca;
        this.enabled = enabled;
        this.strict = strict;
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
            add("the buffer of " + request + " (" + range + ") was "
                    + (request.incoming
                            ? "written by the application while it was posted; it belongs to the device until the completion is polled"
                            : "changed before its completion was polled; wait for that or a later completion of the queue, or send inline")
                    + request.describePost());
        }
    }

    void lostRegion(Posted request) {
        if (request.lostRegion != null) {
            add(request.lostRegion + " while " + request
                    + " was outstanding; poll its completion, or close or flush its queue, first"
                    + request.describePost());
            request.lostRegion = null;
        }
    }

    void unfenced(Posted sender, boolean inline, Range source) {
        add(sender + " sends what the earlier " + source.request + " fetches (" + source + "), "
                + (inline
                        ? "but inline data is copied at the post; poll that completion first"
                        : "and has no fence, so it may send the old bytes; post it fenced(), or poll that completion first")
                + sender.describePost());
    }

    void overlap(Range later, Range earlier) {
        suspect((later.request.equals(earlier.request)
                        ? "two entries of " + later.request + " overlap (" + later + ")"
                        : later.request + " (" + later + ") and " + earlier.request + " (" + earlier.length
                                + " bytes at offset " + earlier.offset + ") overlap")
                + ", so the data of one overwrites that of the other; give each bytes of its own"
                + later.request.describePost());
    }

    void discarded(Qp qp, List<Posted> requests) {
        StringJoiner names = new StringJoiner(", ");
        requests.stream().limit(MAX_NAMED).forEach(request -> names.add(request.name()));
        suspect(qp + (qp.isOpen() ? " was moved to RESET" : " was closed") + ", which discarded " + requests.size()
                + (requests.size() == 1 ? " request" : " requests") + " with no completion: " + names
                + (requests.size() > MAX_NAMED ? " and " + (requests.size() - MAX_NAMED) + " more" : "")
                + "; move it to ERR and poll the completions first"
                + requests.get(0).describePost());
    }

    void undefinedField(String field, String completion, @Nullable Posted request) {
        suspect(field + " was read of a failed completion (" + completion
                + "); adapters leave it undefined, and only the id, status and QP number are valid"
                + (request == null ? "" : request.describePost()));
    }

    /** Adds a finding that is a report only if the checker is strict. */
    void suspect(String finding) {
        if (strict) {
            add(finding);
        } else if (enabled) {
            logSoon(finding);
        }
    }

    private void logSoon(String finding) {
        if (unlogged.size() < MAX_KEPT) {
            unlogged.add(finding);
            hca.engine().signal(logger);
        }
    }

    private void add(String report) {
        if (!enabled) {
            return;
        }
        logSoon(report);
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
