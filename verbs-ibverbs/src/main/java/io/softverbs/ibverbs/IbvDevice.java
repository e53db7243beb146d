package io.softverbs.ibverbs;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.CounterNames;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.LinkLayer;
import io.softverbs.api.PortAttributes;
import io.softverbs.api.PostTask;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.Subscription;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.XrcDomain;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.rules.CapabilityCheck;
import io.softverbs.api.rules.Chains;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.api.spi.EventDispatcher;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One port of a real adapter. Each has a context of its own, so closing one leaves the others alone. */
final class IbvDevice implements Device, CapabilityCheck {
    final AdapterContext context;
    final AdapterPort port;
    final AdapterTraits traits;
    final EventThread eventThread;
    final AsyncEvents events;
    final OpenObjects objects;
    final WorkQueueTable workQueues = new WorkQueueTable();
    final Map<Integer, IbvRegion> regionsByKey = new ConcurrentHashMap<>();
    final Map<Integer, IbvQueuePair> queuePairs = new ConcurrentHashMap<>();

    /** Read-locked by a post that hands C an address handle, a window or a region, so that those are not freed. */
    final StampedLock postedObjects = new StampedLock();

    private final String name;
    private final TransportType transport;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile boolean closed;

    // Guarded by the lock.
    final Map<String, IbvXrcDomain.Shared> namedXrcDomains = new HashMap<>();
    private @Nullable IbvChannel waitChannel;
    private @Nullable IbvManager manager;
    private @Nullable InetAddress address;
    private int lastNumber;

    IbvDevice(AdapterContext context, AdapterSpec spec) {
        this.context = context;
        name = AdapterSpec.nameOf(context.name, spec.port());
        transport = context.transport();
        port = new AdapterPort(context, spec);
        traits = new AdapterTraits(context);
        eventThread = new EventThread(name);
        events = new AsyncEvents(this, eventThread);
        objects = new OpenObjects(events);
        eventThread.watch(Context.ASYNC_FD.getInt(context.pointer), events);
    }

    <T> T locked(Supplier<T> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }

    void runInterruptibly(Runnable action) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            action.run();
        } finally {
            lock.unlock();
        }
    }

    /** Runs a verb under the lock, or throws ENOENT. */
    <T> T call(Supplier<T> verb) {
        return locked(() -> {
            if (closed) {
                throw new VerbsException(Errno.ENOENT, "the device " + name + " is closed");
            }
            return verb.get();
        });
    }

    boolean isClosed() {
        return closed;
    }

    /** Returns a number that tells an object from the others in explanations, where C gives it none. */
    int nextNumber() {
        return ++lastNumber;
    }

    /** Returns once every post that could have seen an object open, which is now marked closed, has finished. */
    void awaitPosts() {
        postedObjects.unlockWrite(postedObjects.writeLock());
    }

    /** Returns the implementation of an object, or throws unless it is open and of this device. */
    <T extends IbvObject> T own(@Nullable Object object, Class<T> type, String role) {
        if (!type.isInstance(object) || !type.cast(object).device.equals(this)) {
            throw Checks.notOwn(object, role, object instanceof IbvObject other ? other.device.name() : null, name);
        }
        T own = type.cast(object);
        own.requireOpen();
        return own;
    }

    /** Returns the channel of the completion queues that were given none, through which a timed poll sleeps. */
    IbvChannel waitChannel() {
        if (waitChannel == null) {
            waitChannel = IbvChannel.create(this, false);
        }
        return waitChannel;
    }

    private IbvManager manager() {
        if (manager == null) {
            manager = new IbvManager(this);
        }
        return manager;
    }

    @Override
    public void require(Capability capability, String what) {
        if (!supports(capability)) {
            throw Checks.lacking(what, capability, name, AdapterTraits.whyLacking(capability, transport));
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public long guid() {
        return traits.guid;
    }

    @Override
    public TransportType transport() {
        return transport;
    }

    @Override
    public int limit(Limit limit) {
        return traits.limit(limit);
    }

    @Override
    public boolean supports(Capability capability) {
        return traits.supports(capability);
    }

    @Override
    public QueueSizes queryQueueLimits(QueuePairConfig config) {
        ConfigChecks.checkType(this, config);
        boolean sends = ConfigChecks.sends(config.type());
        boolean receives = ConfigChecks.hasOwnReceives(config);
        return new QueueSizes(
                sends ? limit(Limit.MAX_QP_WR) : 0,
                receives ? limit(Limit.MAX_QP_WR) : 0,
                sends ? limit(Limit.MAX_SGE) : 0,
                receives ? limit(Limit.MAX_SGE) : 0,
                sends ? limit(Limit.MAX_INLINE_DATA) : 0,
                config.type() == QueuePairType.UD ? limit(Limit.MAX_TSO_HEADER) : 0);
    }

    @Override
    public PortAttributes queryPort() {
        return call(port::attributes);
    }

    @Override
    public LinkLayer linkLayer() {
        return port.linkLayer;
    }

    @Override
    public Gid gid() {
        return port.gid;
    }

    @Override
    public InetAddress address() {
        if (transport == TransportType.INFINIBAND && port.linkLayer == LinkLayer.ETHERNET) {
            return port.gid.toInetAddress();
        }
        return call(() -> {
            if (address == null) {
                address = manager().findAddress();
            }
            return address;
        });
    }

    @Override
    public ProtectionDomain allocateProtectionDomain() {
        return call(() -> IbvDomain.create(this));
    }

    @Override
    public CompletionChannel createCompletionChannel() {
        return call(() -> IbvChannel.create(this, true));
    }

    @Override
    public CompletionQueue createCompletionQueue(CompletionQueueConfig config) {
        return call(() -> IbvCq.create(this, config));
    }

    @Override
    public XrcDomain createXrcDomain() {
        return call(() -> IbvXrcDomain.open(this, null, true));
    }

    @Override
    public XrcDomain createXrcDomain(String domainName) {
        return call(() -> IbvXrcDomain.open(this, Objects.requireNonNull(domainName), true));
    }

    @Override
    public XrcDomain openXrcDomain(String domainName) {
        return call(() -> IbvXrcDomain.open(this, Objects.requireNonNull(domainName), false));
    }

    @Override
    public void postTasks(List<PostTask> tasks) {
        call(() -> {
            Chains.postTasks(tasks, queuePair -> own(queuePair, IbvQueuePair.class, "queue pair"));
            return this;
        });
    }

    @Override
    public AsyncEvent awaitEvent() throws InterruptedException {
        return events.queue.await();
    }

    @Override
    public @Nullable AsyncEvent awaitEvent(Duration timeout) throws InterruptedException {
        return events.queue.await(timeout);
    }

    @Override
    public Subscription onEvent(Executor executor, Consumer<? super AsyncEvent> handler) {
        return EventDispatcher.events(events.queue, executor, handler);
    }

    @Override
    public long clockNanos() {
        return System.nanoTime();
    }

    @Override
    public Map<String, Long> counters() {
        Map<String, Long> counters = port.counters();
        counters.put(CounterNames.LOST_EVENTS, events.lost());
        return Collections.unmodifiableMap(counters);
    }

    @Override
    public <T> Optional<T> extension(Class<T> type) {
        EventChannel.Factory factory = () -> call(() -> manager().createChannel());
        return type == EventChannel.Factory.class ? Optional.of(type.cast(factory)) : Optional.empty();
    }

    @Override
    public void close() {
        locked(() -> {
            if (!closed) {
                closed = true;
                if (manager != null) {
                    manager.close();
                }
                objects.closeAll();
                events.close();
                eventThread.stop();
                context.close();
            }
            return this;
        });
    }

    @Override
    public String toString() {
        return name;
    }
}
