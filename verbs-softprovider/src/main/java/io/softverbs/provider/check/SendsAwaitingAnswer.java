package io.softverbs.provider.check;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Remembers for each send and write whether anything has come from a peer since its post, which may be its answer. */
final class SendsAwaitingAnswer {
    /** Each with the count of {@link #arrivals} when it was posted, oldest first. */
    private final Map<Posted, Long> sends = new LinkedHashMap<>();

    private long arrivals;

    void add(Posted send) {
        sends.put(send, arrivals);
    }

    void remove(Posted send) {
        sends.remove(send);
    }

    /** Counts a receive, or a piece of a peer's WRITE. */
    void onArrival() {
        arrivals++;
    }

    boolean isUnanswered(Posted send) {
        return sends.getOrDefault(send, -1L) == arrivals;
    }

    List<Posted> listAnswered(boolean signaledToo) {
        List<Posted> answered = new ArrayList<>(0);
        for (Map.Entry<Posted, Long> entry : sends.entrySet()) {
            if (entry.getValue() == arrivals) {
                break;
            }
            if (signaledToo || !entry.getKey().signaled) {
                answered.add(entry.getKey());
            }
        }
        return answered;
    }
}
