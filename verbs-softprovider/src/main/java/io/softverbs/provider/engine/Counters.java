package io.softverbs.provider.engine;

import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The counters of a device, or of a queue pair, which also count towards its device. Guarded by the engine's lock. */
public final class Counters {
    private static final Counter[] ALL = Counter.values();

    // A healthy queue pair counts nothing after this one, so it starts without room for the rest.
    private static final int USUAL = Counter.ACKS_SENT.ordinal() + 1;

    private long[] values;
    private final long @Nullable [] totals;

    /** Creates a device's counters. */
    public Counters() {
        values = new long[ALL.length];
        totals = null;
    }

    /** Creates a queue pair's counters. */
    public Counters(Counters device) {
        values = new long[USUAL];
        totals = device.values;
    }

    public void increment(Counter counter) {
        add(counter, 1);
    }

    public void add(Counter counter, long amount) {
        if (counter.ordinal() >= values.length) {
            values = Arrays.copyOf(values, ALL.length);
        }
        values[counter.ordinal()] += amount;
        if (totals != null) {
            totals[counter.ordinal()] += amount;
        }
    }

    public long get(Counter counter) {
        return counter.ordinal() < values.length ? values[counter.ordinal()] : 0;
    }

    public Map<String, Long> snapshot() {
        Map<String, Long> snapshot = new LinkedHashMap<>();
        for (Counter counter : ALL) {
            snapshot.put(counter.name().toLowerCase(Locale.ROOT), get(counter));
        }
        return Collections.unmodifiableMap(snapshot);
    }
}
