package io.softverbs.provider.engine;

/** The links of an engine, as its duty cycle sees them. Whichever thread holds the engine's lock calls it. */
public interface IoDriver {

    /** Hands over a bounded amount of what has arrived, without waiting, and returns how many things that was. */
    int poll();

    /** Sends what the links have gathered. It is called often, so it must cost nothing when there is nothing. */
    void flush();

    /** Returns whether it knows that a poll would find something. A link in memory answers this without the lock. */
    boolean hasInput();
}
