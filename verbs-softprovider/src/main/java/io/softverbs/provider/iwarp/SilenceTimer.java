package io.softverbs.provider.iwarp;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;

/**
 * Gives up on a peer that owes something and stays silent, which TCP alone would take many minutes to do, or never. It
 * counts ticks and not the clock, so that a long pause of this process counts as one second.
 */
final class SilenceTimer extends Timer {
    static final int SECONDS = 20;

    private static final long TICK_NANOS = 1_000_000_000;

    private final Engine engine;
    private final IwarpTransport transport;
    private int silentTicks;

    SilenceTimer(Engine engine, IwarpTransport transport) {
        this.engine = engine;
        this.transport = transport;
    }

    /** The peer has sent or taken bytes. */
    void onProgress() {
        silentTicks = 0;
    }

    /** Starts to count if the peer owes something. */
    void update() {
        if (!isArmed() && transport.describeAwaited() != null) {
            silentTicks = 0;
            engine.arm(this, TICK_NANOS);
        }
    }

    @Override
    protected void expire() {
        String awaited = transport.describeAwaited();
        if (awaited == null) {
            return;
        }
        if (++silentTicks < SECONDS) {
            engine.arm(this, TICK_NANOS);
        } else {
            transport.onSilence(awaited);
        }
    }
}
