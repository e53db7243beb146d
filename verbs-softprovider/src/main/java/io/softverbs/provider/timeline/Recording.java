package io.softverbs.provider.timeline;

import io.softverbs.provider.Timeline;
import io.softverbs.provider.WirePacket;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The events of the devices that share a page, in the order in which they were recorded. Its monitor guards everything
 * in this package, and no other lock is taken under it.
 */
public final class Recording implements Timeline {
    private static final int MAX_EVENTS = 100_000;
    private static final int MAX_CHARACTERS = 48 << 20;

    final String title;
    final Deque<Event> events = new ArrayDeque<>();
    final List<Lane> lanes = new ArrayList<>();
    long dropped;

    private final LongSupplier clock;
    private int characters;
    private @Nullable Event lastDeparture;

    /** The clock gives nanoseconds since the start, to any thread. */
    public Recording(String title, LongSupplier clock) {
        this.title = title;
        this.clock = clock;
    }

    /** Starts a recording on the real clock. */
    public static Recording inRealTime() {
        long start = System.nanoTime();
        return new Recording("A run in real time", () -> System.nanoTime() - start);
    }

    /** Returns the lane of a device. One that restarts in a simulation has the name, and so the lane, that it had. */
    synchronized Lane laneOf(String name) {
        for (Lane lane : lanes) {
            if (lane.name.equals(name) && !lane.open) {
                lane.open = true;
                return lane;
            }
        }
        lanes.add(new Lane(lanes.size(), name));
        return lanes.get(lanes.size() - 1);
    }

    synchronized void add(Event event) {
        event.timeNanos = clock.getAsLong();
        event.weight = event.fields.length();
        characters += event.weight;
        events.addLast(event);
        while (events.size() > MAX_EVENTS || characters > MAX_CHARACTERS) {
            characters -= events.removeFirst().weight;
            dropped++;
        }
    }

    synchronized void addDeparture(Event event) {
        add(event);
        lastDeparture = event;
    }

    /** Notes what a simulated network does with the packet that a device has just sent. */
    public synchronized void setFateOfLastPacket(WirePacket.Fate fate) {
        if (lastDeparture != null && fate != WirePacket.Fate.PASSED) {
            lastDeparture.fields.put("fate", fate.name());
        }
        lastDeparture = null;
    }

    /** Notes a fault of the whole network, or its end. */
    public void addFault(String text) {
        add(new Event(Event.NO_LANE, "fault").withText(text));
    }

    /** Notes what happens to a simulated thread that is on no node. */
    public void addThreadEvent(String text) {
        add(new Event(Event.NO_LANE, "thread").withText(text));
    }

    @Override
    public void mark(String text) {
        add(new Event(Event.NO_LANE, "mark").withText(text).byCaller());
    }

    @Override
    public void markFailure(String text) {
        add(new Event(Event.NO_LANE, "failure").withText(text));
    }

    @Override
    public void write(Path file) {
        PageWriter.write(this, file);
    }
}
