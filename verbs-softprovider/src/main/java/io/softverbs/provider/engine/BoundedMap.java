package io.softverbs.provider.engine;

import java.util.LinkedHashMap;
import java.util.Map;

/** A map that forgets its oldest key when it would grow past its capacity. */
public final class BoundedMap<K, V> extends LinkedHashMap<K, V> {
    private static final long serialVersionUID = 1;

    private final int capacity;

    public BoundedMap(int capacity) {
        this.capacity = capacity;
    }

    @Override
    protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
        return size() > capacity;
    }
}
