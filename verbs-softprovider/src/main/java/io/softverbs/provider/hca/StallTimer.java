package io.softverbs.provider.hca;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.Timer;
import org.jspecify.annotations.Nullable;

/** Warns, once, of a wait that has lasted a second and that only the application can end. */
public abstract class StallTimer extends Timer {
    /** How long a wait may last before it draws a warning. */
    public static final long PATIENCE_NANOS = 1_000_000_000;

    private final Engine engine;
    private final Log log;
    private boolean warned;

    protected StallTimer(Engine engine, Log log) {
        this.engine = engine;
        this.log = log;
    }

    /** Returns the warning, or null if the wait has ended. */
    protected abstract @Nullable String describeStall();

    /** Starts to time a wait, unless it is timing one already. */
    public final void start() {
        if (!warned && !isArmed()) {
            engine.arm(this, PATIENCE_NANOS);
        }
    }

    public final void stop() {
        engine.remove(this);
    }

    @Override
    protected final void expire() {
        String warning = describeStall();
        if (warning != null) {
            warned = true;
            log.warn(warning);
        }
    }
}
