package io.softverbs.provider;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * Something to do to chosen RoCE packets. {@code Fault.drop(p -> p.kind() == Kind.ACK).skip(2).times(1)} drops the third
 * ACK. Give it to {@link SoftDevice#inject} or to a simulation. Its filter runs in the device's duty cycle, so it must
 * be quick and must call no verb.
 */
public final class Fault {
    private final WirePacket.Fate fate;
    private final Duration delay;
    private final Predicate<WirePacket> filter;
    private long toSkip;
    private long limit = Long.MAX_VALUE;
    private long hits;

    private Fault(WirePacket.Fate fate, Duration delay, Predicate<WirePacket> filter) {
        this.fate = fate;
        this.delay = delay;
        this.filter = Objects.requireNonNull(filter);
    }

    /** Loses the packets that the filter accepts. */
    public static Fault drop(Predicate<WirePacket> filter) {
        return new Fault(WirePacket.Fate.DROPPED, Duration.ZERO, filter);
    }

    /** Delivers them twice. */
    public static Fault duplicate(Predicate<WirePacket> filter) {
        return new Fault(WirePacket.Fate.DUPLICATED, Duration.ZERO, filter);
    }

    /** Holds them back, so that others overtake them. */
    public static Fault delay(Duration delay, Predicate<WirePacket> filter) {
        if (delay.isNegative()) {
            throw new VerbsException(Errno.EINVAL, "the delay is " + delay + "; it cannot be negative");
        }
        return new Fault(WirePacket.Fate.DELAYED, delay, filter);
    }

    /** Flips one bit in each, after the ICRC was computed. Only a simulation can. */
    public static Fault corrupt(Predicate<WirePacket> filter) {
        return new Fault(WirePacket.Fate.CORRUPTED, Duration.ZERO, filter);
    }

    /** Spares the next {@code count} packets that the filter accepts. */
    public synchronized Fault skip(long count) {
        toSkip = requireCount("skip", count);
        return this;
    }

    /** Ends the fault once it has hit that many packets; by default it never ends. */
    public synchronized Fault times(long count) {
        limit = requireCount("times", count);
        return this;
    }

    private static long requireCount(String name, long count) {
        if (count < 0) {
            throw new VerbsException(Errno.EINVAL, name + " is " + count + "; it cannot be negative");
        }
        return count;
    }

    /** Ends the fault now. */
    public synchronized void cancel() {
        limit = 0;
    }

    /** Returns how many packets it has hit, so that a test can assert that it did. */
    public synchronized long hits() {
        return hits;
    }

    /** Returns whether it will hit no more packets. */
    public synchronized boolean hasEnded() {
        return hits >= limit;
    }

    /** Returns what it does to a packet. */
    public WirePacket.Fate fate() {
        return fate;
    }

    /** Returns how long it holds a packet back. */
    public Duration delay() {
        return delay;
    }

    /** For the device, which calls it once for each packet: counts the packet and returns whether it is hit. */
    public synchronized boolean strikes(WirePacket packet) {
        if (hasEnded() || !filter.test(packet)) {
            return false;
        }
        if (toSkip > 0) {
            toSkip--;
            return false;
        }
        hits++;
        return true;
    }
}
