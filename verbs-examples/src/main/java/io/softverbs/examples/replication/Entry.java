package io.softverbs.examples.replication;

/** A command, with the term of the leader that appended it. */
record Entry(int term, long command) {
    static final int BYTES = Integer.BYTES + Long.BYTES;

    @Override
    public String toString() {
        return "command " + command + " of term " + term;
    }
}
