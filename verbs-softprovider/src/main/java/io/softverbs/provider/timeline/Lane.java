package io.softverbs.provider.timeline;

import io.softverbs.provider.memory.Region;
import java.util.LinkedHashSet;
import java.util.Set;

/** What the page knows of a device, however many events have been dropped. */
final class Lane {
    final int index;
    final String name;

    /** The regions that are registered. */
    final Set<Region> regions = new LinkedHashSet<>();

    boolean open = true;

    Lane(int index, String name) {
        this.index = index;
        this.name = name;
    }
}
