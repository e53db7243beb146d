package io.softverbs.examples.replication;

import java.time.Duration;

/** All that a replica needs besides verbs. It is the JDK's threads, or a simulation's. */
public interface Platform {
    /** The work of a thread. */
    interface Work {
        /** Does it. */
        void run() throws InterruptedException;
    }

    /** Starts a thread. */
    void spawn(String name, Work work);

    /** Lets time pass. */
    void sleep(Duration time) throws InterruptedException;

    /** Returns how long to wait for a peer before giving up the connection to it. */
    Duration patience();
}
