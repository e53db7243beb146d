package io.softverbs.examples.replication;

import io.softverbs.examples.cli.Failure;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Stands for the users of the log: it has commands for the leader, and checks that all nodes commit the same ones. */
public final class Clients {
    private record Commit(Entry entry, int node) {}

    private final List<Commit> commits = new ArrayList<>();
    private final int[] committed = new int[Consensus.NODES];
    private long lastCommand;
    private int leader = Disk.NOBODY;
    private int leaderTerm;

    /** Creates clients that have sent nothing. */
    public Clients() {}

    synchronized long nextCommand() {
        return ++lastCommand;
    }

    synchronized void onElected(int node, int term, List<Entry> log) {
        if (term == leaderTerm) {
            throw new Failure("nodes " + leader + " and " + node + " both lead term " + term);
        }
        if (term > leaderTerm) {
            leader = node;
            leaderTerm = term;
            for (int index = 0; index < commits.size(); index++) {
                expect(
                        index,
                        index < log.size() ? log.get(index) : null,
                        "node " + node + " leads term " + term + " with");
            }
        }
    }

    synchronized void onCommitted(int node, int index, Entry entry) {
        if (index == commits.size()) {
            commits.add(new Commit(entry, node));
        }
        expect(index, entry, "node " + node + " commits");
        committed[node] = index + 1;
    }

    private void expect(int index, @Nullable Entry entry, String who) {
        Commit first = commits.get(index);
        if (!first.entry.equals(entry)) {
            throw new Failure("a committed entry is lost: at index " + index + " node " + first.node + " committed "
                    + first.entry + ", but " + who + " " + (entry == null ? "none" : entry));
        }
    }

    /** Returns the node that has won the latest election, or -1. */
    public synchronized int leader() {
        return leader;
    }

    /** Returns how many entries some node has committed. */
    public synchronized int committed() {
        return commits.size();
    }

    /** Returns how many nodes have committed at least that many entries. */
    public synchronized long nodesWith(int entries) {
        return Arrays.stream(committed).filter(count -> count >= entries).count();
    }
}
