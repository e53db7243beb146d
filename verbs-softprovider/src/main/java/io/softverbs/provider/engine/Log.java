package io.softverbs.provider.engine;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A device's warnings. They are rate-limited, since a peer can cause them. Guarded by the engine's lock. */
public final class Log {
    private static final int BURST = 20;
    private static final long NANOS_PER_WARNING = 1_000_000_000;
    private static final int REMEMBERED = 64;

    private final Engine engine;
    private final String device;
    private final Deque<String> recent = new ArrayDeque<>();
    private @Nullable Consumer<String> listener;
    private long paidUntil;
    private long suppressed;

    public Log(Engine engine, String device) {
        this.engine = engine;
        this.device = device;
    }

    /** Shows the listener each warning that is logged. */
    public void setListener(Consumer<String> listener) {
        this.listener = listener;
    }

    /** Returns whether a warning would be logged now. Ask before building one for a packet; a no counts as one lost. */
    public boolean admits() {
        if (paidUntil - engine.now() < BURST * NANOS_PER_WARNING) {
            return true;
        }
        suppressed++;
        return false;
    }

    public void warn(String warning) {
        if (!admits()) {
            return;
        }
        paidUntil = Math.max(paidUntil, engine.now()) + NANOS_PER_WARNING;
        if (recent.size() == REMEMBERED) {
            recent.removeFirst();
        }
        recent.addLast(warning);
        if (listener != null) {
            listener.accept(warning);
        }
        Slf4j.LOGGER.warn("{}: {}{}", device, warning, suppressed == 0 ? "" : " (" + suppressed + " more not logged)");
        suppressed = 0;
    }

    /** Returns the latest warnings, oldest first. */
    public List<String> recent() {
        return List.copyOf(recent);
    }

    /** Logs a warning about something that has no log of its own. */
    public static void warnOf(String subject, String warning) {
        Slf4j.LOGGER.warn("{}: {}", subject, warning);
    }

    /** Reports an exception that has no caller to go to. */
    public static void bug(Throwable exception) {
        Slf4j.LOGGER.error("the device's duty cycle failed; this is a bug in softverbs", exception);
    }

    /** Starts SLF4J at the first warning, which keeps it out of a healthy program's start-up. */
    private static final class Slf4j {
        static final Logger LOGGER = LoggerFactory.getLogger("io.softverbs");
    }
}
