package io.softverbs.provider.engine;

/** Links that are sockets, on which a thread can sleep. */
public interface SocketDriver extends IoDriver {

    /**
     * Waits until a socket is ready, {@link #wakeup} is called or the time passes. Only the background thread calls it,
     * without the engine's lock, so it hands nothing over.
     */
    void await(long timeoutNanos);

    /** Ends the present {@link #await}, or else the next. Any thread may call it, even after {@link #close}. */
    void wakeup();

    void close();
}
