package io.softverbs.examples.replication;

import java.util.ArrayList;
import java.util.List;

/** What a node must still know after a crash. A real one would write it to storage before it shows its status. */
public final class Disk {
    static final int NOBODY = -1;

    final List<Entry> log = new ArrayList<>();
    int term;
    int vote = NOBODY;
    int committed;

    /** Creates the disk of a node that has never run. */
    public Disk() {}

    int lastTerm() {
        return log.isEmpty() ? 0 : log.get(log.size() - 1).term();
    }
}
