package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.Profile;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.NumberTable;
import io.softverbs.provider.lso.RuleSets;
import io.softverbs.provider.memory.KeyTable;
import io.softverbs.provider.memory.MemoryAccess;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** One emulated adapter: what its queues share, such as the key table, the tables of queues and the events. */
public final class Hca {
    public static final long MAX_MESSAGE = 1L << 31;

    private final String name;
    private final Engine engine;
    private final Counters counters;
    private final Log log;
    private final RandomGenerator random;
    private final Profile profile;
    private final long guid;
    private final KeyTable keys;
    final MemoryAccess memoryAccess;
    final NumberTable<Qp> queuePairs;
    final NumberTable<Cq> completionQueues;
    final NumberTable<ReceiveQueue> sharedQueues;

    /** The queue pairs whose requests can name other objects. */
    final Set<Qp> crossChannel = new LinkedHashSet<>();

    private final AsyncEvents events;
    private volatile @Nullable RuleSets ruleSets;
    private DeviceObserver observer = DeviceObserver.NONE;
    private boolean portActive = true;
    private boolean dead;
    private volatile boolean closing;
    private String portDownCause = "";

    public Hca(String name, Engine engine, Counters counters, RandomGenerator random, Profile profile) {
        this.name = name;
        this.engine = engine;
        this.counters = counters;
        this.random = random;
        this.profile = profile;
        log = new Log(engine, name);
        if (!profile.warning().isEmpty()) {
            log.warn("in the profile '" + profile + "', " + profile.warning());
        }
        // No vendor assigned this GUID, so it has the "locally administered" bit.
        guid = (random.nextLong() >>> 8) | (0x02L << 56);
        events = new AsyncEvents(this);
        keys = new KeyTable(random, profile.hasEqualKeys());
        memoryAccess = new MemoryAccess(keys, observer);
        queuePairs = new NumberTable<>(random);
        completionQueues = new NumberTable<>(random);
        sharedQueues = new NumberTable<>(random);
    }

    public String name() {
        return name;
    }

    public Engine engine() {
        return engine;
    }

    public Counters counters() {
        return counters;
    }

    public Log log() {
        return log;
    }

    public RandomGenerator random() {
        return random;
    }

    public Profile profile() {
        return profile;
    }

    public long guid() {
        return guid;
    }

    public KeyTable keys() {
        return keys;
    }

    public @Nullable Qp findQueuePair(int number) {
        return queuePairs.get(number);
    }

    /** Returns the LSO rule sets, which are made at first use. Any thread may call it. */
    public RuleSets ruleSets() {
        RuleSets known = ruleSets;
        return known != null ? known : createRuleSets();
    }

    private synchronized RuleSets createRuleSets() {
        if (ruleSets == null) {
            ruleSets = new RuleSets();
        }
        return ruleSets;
    }

    public AsyncEvents events() {
        return events;
    }

    public int queuePairCount() {
        return queuePairs.size();
    }

    public DeviceObserver observer() {
        return observer;
    }

    /** Returns whether a tool watches it, which then has to see the DMA of each packet. */
    @SuppressWarnings("ReferenceEquality") // observers have identity
    public boolean isObserved() {
        return observer != DeviceObserver.NONE;
    }

    /** Sets the observer of a device that has no objects yet. */
    public void setObserver(DeviceObserver newObserver) {
        observer = newObserver;
        memoryAccess.setObserver(newObserver);
    }

    /** Returns whether any queue pair was created with the flag CROSS_CHANNEL. */
    public boolean hasCrossChannel() {
        return !crossChannel.isEmpty();
    }

    /** Returns whether the port passes traffic. */
    public boolean isUp() {
        return portActive;
    }

    public boolean isDead() {
        return dead;
    }

    /** Returns whether the application has begun to close the whole device. */
    public boolean isClosing() {
        return closing;
    }

    /** Any thread may call it. */
    public void beginClosing() {
        closing = true;
    }

    /** Says that the port is down, and why. */
    public String describePortDown() {
        return "the local port is down" + portDownCause;
    }

    /** {@code cause} follows the word "because", or is null if the application asked for the change. */
    public void setPortActive(boolean active, Object device, @Nullable String cause) {
        if (active != portActive && !dead) {
            portActive = active;
            portDownCause = cause == null ? "" : " because " + cause;
            events.raise(
                    active ? AsyncEvent.Type.PORT_ACTIVE : AsyncEvent.Type.PORT_ERR,
                    device,
                    "the port of " + name + (active ? " came up" : " was taken down" + portDownCause));
        }
    }

    /** Fails for good; {@code how} completes "the device ...". If it runs out of memory, another call does the rest. */
    public void kill(Object device, String how) {
        String reason = "the device " + name + " " + how;
        portActive = false;
        if (!dead) {
            events.raise(AsyncEvent.Type.DEVICE_FATAL, device, reason);
            dead = true;
        }
        for (Qp qp : queuePairs.toList()) {
            if (qp.state() != QueuePairState.RESET) {
                qp.fail(reason);
            }
        }
    }

    /** Returns a queue pair with a pending wait on this queue, or a pending enable of this other queue pair. */
    public @Nullable Qp findDependant(boolean waits, int number) {
        for (Qp qp : crossChannel) {
            if ((waits || qp.number != number) && qp.sendQueue.names(waits, number)) {
                return qp;
            }
        }
        return null;
    }
}
