package io.softverbs.provider.engine;

/** The sockets of an engine. All but {@link #wakeup} are called under the engine's lock, by whichever thread has it. */
public interface IoDriver {
    /** Hands over a bounded amount of what has arrived, without waiting, and returns how many things that was. */
    int poll();

    /** Sends what the links have gathered. It is called often, so it must cost nothing when there is nothing. */
    void flush();

    /** Waits until a socket is ready, {@link #wakeup} is called or the time passes. It may hand over what arrives. */
    void await(long timeoutNanos);

    /** Ends the present {@link #await}, or else the next. Any thread may call it, even after {@link #close}. */
    void wakeup();

    void close();
}
