package io.softverbs.provider.engine;

/** A task whose doorbell is a word in memory, which an engine can poll instead of being signaled. */
public interface Watchable {
    /** Tells those who ring whether they can leave out the signal. */
    void setWatched(boolean watched);

    /** Returns whether the doorbell has changed since {@link #noteDoorbell}. Without the lock it is only a hint. */
    boolean hasRung();

    void noteDoorbell();
}
