package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.Profile;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.NumberTable;
import io.softverbs.provider.engine.Waiters;
import io.softverbs.provider.lso.RuleSets;
import io.softverbs.provider.memory.DmaObserver;
import io.softverbs.provider.memory.KeyTable;
import io.softverbs.provider.memory.MemoryAccess;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The state that the objects of one device share. */
public final class Hca {
    public static final long MAX_MESSAGE = 1L << 31;

    private static final int MAX_EVENTS = 4096;

    private final String name;
    private final Engine engine;
    private final Counters counters;
    private final Log log;
    private final RandomGenerator random;
    private final Profile profile;
    private final long guid;
    private final KeyTable keys;
    final MemoryAccess memoryAccess;
    public final NumberTable<Qp> queuePairs;
    public final NumberTable<Cq> completionQueues;
    public final NumberTable<ReceiveQueue> sharedQueues;
    public final Waiters eventWaiters = new Waiters();

    /** The queue pairs whose requests can name other objects. */
    final Set<Qp> crossChannel = new LinkedHashSet<>();

    private final Deque<AsyncEvent> events = new ArrayDeque<>();
    private volatile @Nullable RuleSets ruleSets;
    private @Nullable QueueMonitor monitor;
    private boolean portActive = true;
    private boolean dead;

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
        // The "locally administered" bit, since no vendor assigned it.
        guid = random.nextLong() >>> 8 | 0x02L << 56;
        keys = new KeyTable(random, profile.hasEqualKeys());
        memoryAccess = new MemoryAccess(keys, new DmaObserver() {});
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

    public @Nullable QueueMonitor monitor() {
        return monitor;
    }

    public void setMonitor(QueueMonitor newMonitor) {
        memoryAccess.setObserver(newMonitor);
        monitor = newMonitor;
    }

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

    public void setPortActive(boolean active, Object device) {
        if (active != portActive && !dead) {
            portActive = active;
            raise(
                    active ? AsyncEvent.Type.PORT_ACTIVE : AsyncEvent.Type.PORT_ERR,
                    device,
                    "the port of " + name + (active ? " came up" : " was taken down"));
        }
    }

    public void kill(Object device) {
        if (dead) {
            return;
        }
        dead = true;
        portActive = false;
        String reason = "the device " + name + " was killed";
        raise(AsyncEvent.Type.DEVICE_FATAL, device, reason);
        for (Qp qp : queuePairs.toList()) {
            if (qp.state() != QueuePairState.RESET) {
                qp.fail(reason);
            }
        }
    }

    public void raise(AsyncEvent.Type type, Object source, String explanation) {
        // A DC target serves on after an error, so a peer can cause these without end. They must push no others out.
        boolean repeatable = type == AsyncEvent.Type.DCT_KEY_VIOLATION
                || type == AsyncEvent.Type.DCT_ACCESS_ERR
                || type == AsyncEvent.Type.DCT_REQ_ERR;
        if (repeatable && events.size() >= MAX_EVENTS / 2) {
            counters.increment(Counter.LOST_EVENTS);
            return;
        }
        if (events.size() == MAX_EVENTS) {
            events.removeFirst();
            counters.increment(Counter.LOST_EVENTS);
        }
        events.addLast(new AsyncEvent(type, source, explanation));
        eventWaiters.wake();
    }

    public boolean hasEvent() {
        return !events.isEmpty();
    }

    public @Nullable AsyncEvent takeEvent() {
        return events.pollFirst();
    }

    /** Drops the events of an object that has closed. */
    @SuppressWarnings("ReferenceEquality") // sources have identity
    public void forgetEvents(Object source) {
        if (!events.isEmpty()) {
            events.removeIf(event -> event.source() == source);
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
