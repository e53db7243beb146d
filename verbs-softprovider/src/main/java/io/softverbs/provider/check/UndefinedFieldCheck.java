package io.softverbs.provider.check;

import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.ring.WorkRing;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Finds reads of those fields of a failed completion that adapters leave undefined. */
final class UndefinedFieldCheck {
    private static final int MAX_FAILED = 256;

    private final Findings findings;
    private final Object monitor;

    /** The fields that have been read since the reports were last taken. */
    private final Set<String> fieldsRead = new HashSet<>();

    /** The latest requests to fail, until their completions are polled. */
    private final Map<Slot, Posted> failed = new BoundedMap<>(MAX_FAILED);

    private record Slot(WorkRing ring, int slot) {}

    UndefinedFieldCheck(Findings findings, Object monitor) {
        this.findings = findings;
        this.monitor = monitor;
    }

    void onFailed(Posted request) {
        failed.put(new Slot(request.ring, request.slot), request);
    }

    void onPolled(WorkRing ring, int slot, WorkCompletion completion) {
        Posted request = failed.remove(new Slot(ring, slot));
        String name = "request " + completion.id() + " on QP " + Hex.of(completion.queuePairNumber()) + ", "
                + completion.status();
        completion.setUndefinedFieldObserver(field -> {
            synchronized (monitor) {
                // A program that does this does it for each of perhaps thousands of flushed requests.
                if (fieldsRead.add(field)) {
                    findings.undefinedField(field, name, request);
                }
            }
        });
    }

    void onReportsTaken() {
        fieldsRead.clear();
    }
}
