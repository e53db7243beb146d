package io.softverbs.provider.engine;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The counters of a device, or of a queue pair, which also count towards its device. Guarded by the engine's lock. */
public final class Counters {
    private static final Counter[] ALL = Counter.values();

    private final long[] values = new long[ALL.length];
    private final long @Nullable [] totals;

    /** Creates a device's counters. */
    public Counters() {
        totals = null;
    }

    /** Creates a queue pair's counters. */
    public Counters(Counters device) {
        totals = device.values;
    }

    public void increment(Counter counter) {
        add(counter, 1);
    }

    public void add(Counter counter, long amount) {
        values[counter.ordinal()] += amount;
        if (totals != null) {
            totals[counter.ordinal()] += amount;
        }
    }

    public long get(Counter counter) {
        return values[counter.ordinal()];
    }

    public Map<String, Long> snapshot() {
        Map<String, Long> snapshot = new LinkedHashMap<>();
        for (Counter counter : ALL) {
            snapshot.put(counter.name().toLowerCase(Locale.ROOT), get(counter));
        }
        return Collections.unmodifiableMap(snapshot);
    }
}
