package io.softverbs.examples.replication;

import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Raft's rules for one node of three, where one peer makes a majority. It calls no verb, so its monitor is never held
 * while a thread waits.
 */
public class Consensus {
    /** The size of the cluster. */
    public static final int NODES = 3;

    private static final int ELECTION_TICKS = 6;
    private static final int COMMANDS_PER_TICK = 6;

    final int id;

    private final Disk disk;
    private final Clients clients;
    private final Random random;
    private final Consumer<String> notes;
    private final int[] beats = new int[NODES];
    private int beat;
    private boolean stands;
    private boolean leads;
    private int matched;
    private int ticksToElection;

    /** Starts as a follower. The seed spreads its timeouts, and {@code notes} hears of each decision. */
    public Consensus(int id, Disk disk, Clients clients, long seed, Consumer<String> notes) {
        this.id = id;
        this.disk = disk;
        this.clients = clients;
        this.notes = notes;
        random = new Random(seed);
        matched = disk.committed;
        ticksToElection = drawTimeout();
    }

    private int drawTimeout() {
        return ELECTION_TICKS + random.nextInt(ELECTION_TICKS);
    }

    /** Lets a tick pass, and returns the status to show until the next. */
    synchronized Status tick() {
        // However much is pending, a leader needs an entry of its own term before it can commit any.
        if (leads && (disk.log.size() - disk.committed < Batch.MAX_ENTRIES || disk.lastTerm() < disk.term)) {
            for (int i = 0; i < COMMANDS_PER_TICK; i++) {
                disk.log.add(new Entry(disk.term, clients.nextCommand()));
            }
            notes.accept("appends up to entry " + (disk.log.size() - 1) + " in term " + disk.term);
        } else if (!leads && --ticksToElection == 0) {
            enterTerm(disk.term + 1);
            disk.vote = id;
            stands = true;
            ticksToElection = drawTimeout();
            notes.accept("stands for term " + disk.term + " with " + describeLog(disk.log.size(), disk.lastTerm()));
        }
        return new Status(
                ++beat, disk.term, disk.vote, leads, disk.log.size(), disk.lastTerm(), matched, disk.committed);
    }

    private static String describeLog(int length, int lastTerm) {
        return length + " entries, the last of term " + lastTerm;
    }

    private void enterTerm(int term) {
        if (leads) {
            notes.accept("steps down, since term " + term + " has begun");
        }
        disk.term = term;
        disk.vote = Disk.NOBODY;
        stands = false;
        leads = false;
        // Whoever leads now has all that is committed.
        matched = disk.committed;
    }

    /** Takes the status that a READ has brought, and returns the entries that the peer lacks, if this node leads it. */
    synchronized @Nullable Batch onStatus(int peer, Status status) {
        if (status.term() > disk.term) {
            enterTerm(status.term());
        }
        if (status.term() < disk.term) {
            return null;
        }
        if (status.leads()) {
            follow(peer, status);
        } else if (status.vote() == peer) {
            considerCandidate(peer, status);
        } else if (status.vote() == id && stands) {
            stands = false;
            leads = true;
            notes.accept("leads term " + disk.term + ", by the vote of node " + peer);
            clients.onElected(id, disk.term, disk.log);
        }
        if (!leads) {
            return null;
        }
        onReplicated(peer, status.term(), status.matched());
        int end = Math.min(disk.log.size(), status.matched() + Batch.MAX_ENTRIES);
        return end <= status.matched()
                ? null
                : new Batch(disk.term, status.matched(), List.copyOf(disk.log.subList(status.matched(), end)));
    }

    private void follow(int leader, Status status) {
        // The device of a leader that has stopped still answers READs, so only a new beat shows that it lives.
        if (status.beat() != beats[leader]) {
            beats[leader] = status.beat();
            ticksToElection = drawTimeout();
        }
        commit(Math.min(matched, status.committed()), "as node " + leader + " has");
    }

    private void considerCandidate(int candidate, Status status) {
        if (disk.vote == Disk.NOBODY && isUpToDate(status)) {
            disk.vote = candidate;
            ticksToElection = drawTimeout();
            notes.accept("votes in term " + disk.term + " for node " + candidate + ", which has "
                    + describeLog(status.length(), status.lastTerm()) + "; it has itself "
                    + describeLog(disk.log.size(), disk.lastTerm()));
        }
    }

    /** Returns whether a candidate has every entry that this node may have helped to commit. */
    boolean isUpToDate(Status candidate) {
        return candidate.lastTerm() != disk.lastTerm()
                ? candidate.lastTerm() > disk.lastTerm()
                : candidate.length() >= disk.log.size();
    }

    /** A peer has that many entries of the leader of a term. Those of older terms commit only with one of this term. */
    synchronized void onReplicated(int peer, int term, int entries) {
        if (leads
                && term == disk.term
                && entries > 0
                && disk.log.get(entries - 1).term() == term) {
            commit(entries, "counting node " + peer);
        }
    }

    /** The WRITE of a batch has completed. The peer may not see it yet, and may never take it. */
    void onWritten(int peer, Batch batch) {
        notes.accept("wrote " + batch + " to node " + peer);
    }

    /** Takes what is in a peer's inbox, which may be old, or half written. */
    synchronized void onInbox(int peer, byte[] record) {
        if (!isWhole(record)) {
            return;
        }
        Batch batch = Batch.decode(record);
        if (batch.term() != disk.term || batch.start() > matched || batch.end() <= matched) {
            return;
        }
        for (int index = matched; index < batch.end(); index++) {
            Entry entry = batch.entries().get(index - batch.start());
            if (index < disk.log.size() && disk.log.get(index).term() != entry.term()) {
                disk.log.subList(index, disk.log.size()).clear();
            }
            if (index == disk.log.size()) {
                disk.log.add(entry);
            }
        }
        matched = batch.end();
        notes.accept("takes " + batch + " from the inbox of node " + peer);
    }

    boolean isWhole(byte[] batch) {
        return Checksum.holds(batch);
    }

    private void commit(int entries, String why) {
        if (entries > disk.committed) {
            notes.accept("commits entries " + disk.committed + " to " + (entries - 1) + ", " + why);
        }
        for (; disk.committed < entries; disk.committed++) {
            clients.onCommitted(id, disk.committed, disk.log.get(disk.committed));
        }
    }
}
