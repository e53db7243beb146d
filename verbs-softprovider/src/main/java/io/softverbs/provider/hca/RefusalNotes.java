package io.softverbs.provider.hca;

import io.softverbs.provider.engine.BoundedMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lets devices in one process tell each other why they refused something, and how their queue pairs are set up, which
 * the wire has no room for. It affects explanations and findings only. Any thread may use it.
 */
public final class RefusalNotes {
    private static final int MAX_NOTES = 1024;

    private final Set<Object> addresses = new HashSet<>();
    private final Map<Key, Note> notes = new BoundedMap<>(MAX_NOTES);
    private final Map<Key, Setup> setups = new BoundedMap<>(MAX_NOTES);

    /** Why something was refused, and the sequence number that it had. */
    public record Note(int sequence, String reason) {}

    /** How one end of a connection is set up. Its initiator depth is 0 until it can send. */
    public record Setup(
            String name, Object peer, int remoteQueuePair, int mtu, int initiatorDepth, int responderResources) {}

    private record Key(Object reporter, int queuePair) {}

    public synchronized void add(Object address) {
        addresses.add(address);
    }

    public synchronized void remove(Object address) {
        addresses.remove(address);
        if (!notes.isEmpty()) {
            notes.keySet().removeIf(key -> key.reporter.equals(address));
        }
    }

    public synchronized boolean contains(Object address) {
        return addresses.contains(address);
    }

    /** Replaces the note about what was sent to one queue pair number at the reporter's address. */
    public synchronized void leave(Object reporter, int queuePair, Note note) {
        notes.put(new Key(reporter, queuePair), note);
    }

    /** Replaces the setup of a queue pair at the reporter's address, or with null removes it. */
    public synchronized void leaveSetup(Object reporter, int queuePair, @Nullable Setup setup) {
        if (setup == null) {
            setups.remove(new Key(reporter, queuePair));
        } else {
            setups.put(new Key(reporter, queuePair), setup);
        }
    }

    public synchronized @Nullable Setup findSetup(Object reporter, int queuePair) {
        return setups.get(new Key(reporter, queuePair));
    }

    public synchronized @Nullable Note find(Object reporter, int queuePair) {
        return notes.isEmpty() ? null : notes.get(new Key(reporter, queuePair));
    }
}
