package io.softverbs.provider.engine;

/** A deadline on an engine's clock. Moving it later or disarming it touches nothing but this object. */
public abstract class Timer {
    /** The deadline of a timer that is not armed. */
    public static final long NEVER = Long.MAX_VALUE;

    long deadline = NEVER;

    // Where the heap holds it, which may be earlier than the deadline. Equal keys fire in arming order.
    long heapKey;
    long order;
    int heapIndex = -1;

    /** Runs under the engine's lock, after the timer was disarmed. */
    protected abstract void expire();

    public final boolean isArmed() {
        return deadline != NEVER;
    }

    /** Stops it from firing. An owner that closes calls {@link Engine#remove} instead, so as not to be kept alive. */
    public final void disarm() {
        deadline = NEVER;
    }
}
