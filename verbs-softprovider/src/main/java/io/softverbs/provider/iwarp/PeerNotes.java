package io.softverbs.provider.iwarp;

import io.softverbs.provider.hca.RefusalNotes;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets the two ends of a connection in one process tell each other why it ended. Only explanations use it. An end is
 * known by its own address and then its peer's, and a note is kept under the end that is to read it.
 */
final class PeerNotes {
    private final RefusalNotes notes;
    private final List<InetSocketAddress> ownEnd;
    private final List<InetSocketAddress> peersEnd;

    PeerNotes(RefusalNotes notes, InetSocketAddress local, InetSocketAddress remote) {
        this.notes = notes;
        ownEnd = List.of(local, remote);
        peersEnd = List.of(remote, local);
        notes.add(ownEnd);
    }

    /** Leaves a reason and returns true, or returns false if the peer cannot read it. */
    boolean leave(String reason) {
        boolean readable = notes.contains(peersEnd);
        if (readable) {
            notes.leave(peersEnd, 0, new RefusalNotes.Note(0, reason));
        }
        return readable;
    }

    /** Returns the reason that the peer left, or null. */
    @Nullable
    String find() {
        RefusalNotes.Note note = notes.find(ownEnd, 0);
        return note == null ? null : note.reason();
    }

    void close() {
        notes.remove(ownEnd);
    }
}
