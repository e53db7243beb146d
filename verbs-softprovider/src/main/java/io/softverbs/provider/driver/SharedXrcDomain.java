package io.softverbs.provider.driver;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An XRC domain itself, which lives until the last {@link XrcDomainHandle} to it closes. Guarded by the engine's lock. */
final class SharedXrcDomain {
    final @Nullable String name;
    int handles;

    /** The open handles of each receive queue pair, by its number. */
    private final Map<Integer, List<QueuePairHandle>> queuePairs = new HashMap<>();
    /** The completion queues of its shared receive queues, and how many of those use each. */
    private final Map<CqHandle, Integer> completionQueues = new LinkedHashMap<>();

    SharedXrcDomain(@Nullable String name) {
        this.name = name;
    }

    /** Returns a handle of the receive queue pair with this number, or null. */
    @Nullable
    QueuePairHandle find(int number) {
        List<QueuePairHandle> open = queuePairs.get(number);
        return open == null ? null : open.get(0);
    }

    void add(QueuePairHandle handle) {
        queuePairs.computeIfAbsent(handle.number(), unused -> new ArrayList<>()).add(handle);
    }

    /** Forgets a handle of a receive queue pair, and returns whether that was the last. */
    boolean remove(QueuePairHandle handle) {
        List<QueuePairHandle> open = Objects.requireNonNull(queuePairs.get(handle.number()));
        open.remove(handle);
        if (open.isEmpty()) {
            queuePairs.remove(handle.number());
        } else {
            handle.core().setHandle(open.get(0));
        }
        return open.isEmpty();
    }

    /** Notes that one more, or one fewer, of its shared receive queues completes on a queue. */
    void countUser(CqHandle cq, int change) {
        completionQueues.merge(cq, change, (users, added) -> users + added == 0 ? null : users + added);
    }

    /** Removes the unpolled completions of a receive queue pair, which may be in any of those queues. */
    void purgeQueuePair(int number) {
        for (CqHandle cq : completionQueues.keySet()) {
            cq.reader.purgeQueuePair(number);
        }
    }
}
