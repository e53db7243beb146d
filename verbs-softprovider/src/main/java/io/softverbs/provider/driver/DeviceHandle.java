package io.softverbs.provider.driver;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.PortAttributes;
import io.softverbs.api.PostTask;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.Subscription;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.XrcDomain;
import io.softverbs.api.rules.CapabilityCheck;
import io.softverbs.api.rules.Chains;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.spi.EventDispatcher;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.HandlerSource;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Port;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An open emulated device. */
public final class DeviceHandle implements Device, CapabilityCheck {
    final Inventory inventory;

    final Map<String, SharedXrcDomain> namedXrcDomains = new HashMap<>();

    private final Hca hca;
    private final Port port;
    private final Engine engine;
    private final Runnable onClosed;

    private final List<Service> services = new ArrayList<>(1);
    private final Map<Class<?>, Object> extensions = new ConcurrentHashMap<>();
    private final Mailbox<AsyncEvent> events;
    private int lastDomainNumber;
    private boolean killed;
    private volatile boolean closed;

    /** A layer above the device that has objects of its own, such as the connection manager. */
    public interface Service {
        /** Runs under the engine's lock, once the queue pairs have failed. */
        void onKilled();

        /** Runs at each call of close, before anything else. It holds no lock, so it may wait while its last packets leave. */
        void beforeClosing();

        /** Returns the objects that the application holds open, under the engine's lock. */
        List<AutoCloseable> openObjects();
    }

    /** Creates a device; {@code onClosed} runs once it has closed, without the engine's lock. */
    public DeviceHandle(Hca hca, Port port, Runnable onClosed) {
        this.hca = hca;
        this.port = port;
        this.onClosed = onClosed;
        engine = hca.engine();
        inventory = new Inventory(hca);

        events = new Events();
    }

    public Hca hca() {
        return hca;
    }

    public Port port() {
        return port;
    }

    public boolean isClosed() {
        return closed;
    }

    /** Adds to what {@link #extension} finds. */
    public <T> void addExtension(Class<T> type, T extension) {
        extensions.put(type, extension);
    }

    /** Adds a service while the device is being assembled. */
    public void addService(Service service) {
        services.add(service);
    }

    /**
     * Fails the device for good, unless it has failed or closed; {@code how} completes "the device ...". If this runs out
     * of memory, another call does the rest.
     */
    public void kill(String how) {
        engine.lock();
        try {
            if (!killed && !closed) {
                hca.kill(this, how);
                for (int i = 0; i < services.size(); i++) {
                    services.get(i).onKilled();
                }
                killed = true;
            }
        } finally {
            engine.unlock();
        }
    }

    /** Returns the objects that are open, oldest first, and then those of the services. */
    public List<AutoCloseable> openObjects() {
        return inspect(() -> {
            List<AutoCloseable> open = new ArrayList<>(inventory.toList());
            for (Service service : services) {
                open.addAll(service.openObjects());
            }
            return List.copyOf(open);
        });
    }

    /** Begins a verb that needs the engine's lock. */
    void lock() {
        hca.observer().onVerb();
        engine.lock();
    }

    /** Reads something under the engine's lock, also after the device has closed. */
    <T> T inspect(Supplier<T> reader) {
        lock();
        try {
            return reader.get();
        } finally {
            engine.unlock();
        }
    }

    /** Takes the engine's lock, or throws ENOENT without it. */
    public void enter() {
        lock();
        if (closed) {
            engine.unlock();
            requireOpen();
        }
    }

    void requireOpen() {
        if (closed) {
            throw new VerbsException(Errno.ENOENT, "the device " + hca.name() + " is closed");
        }
    }

    /** Returns the implementation of a queue pair, or throws unless it is open and of this device. */
    public QueuePairHandle own(QueuePair queuePair) {
        return own(queuePair, QueuePairHandle.class, "queue pair");
    }

    @SuppressWarnings("ReferenceEquality") // devices have identity
    <T extends Resource> T own(@Nullable Object object, Class<T> type, String role) {
        if (!type.isInstance(object) || type.cast(object).device != this) {
            throw Checks.notOwn(
                    object, role, object instanceof Resource other ? other.device.name() : null, hca.name());
        }
        T resource = type.cast(object);
        resource.requireOpen();
        return resource;
    }

    @Override
    public void require(Capability capability, String what) {
        if (!supports(capability)) {
            String reason = port.lacks(capability);
            throw Checks.lacking(
                    what, capability, hca.name(), reason != null ? reason : "its profile is " + hca.profile());
        }
    }

    @Override
    public String name() {
        return hca.name();
    }

    @Override
    public long guid() {
        return hca.guid();
    }

    @Override
    public TransportType transport() {
        return port.type();
    }

    @Override
    public int limit(Limit limit) {
        boolean applies = switch (limit) {
            case MAX_MW -> supports(Capability.MEMORY_WINDOWS);
            case MAX_AH -> supports(Capability.UD) || supports(Capability.DC);
            case MAX_SRQ, MAX_SRQ_WR, MAX_SRQ_SGE -> supports(Capability.SRQ);
            case MAX_MCAST_GRP, MAX_MCAST_QP_ATTACH -> supports(Capability.MULTICAST);
            case MAX_TSO, MAX_TSO_HEADER -> supports(Capability.LSO);
            case MAX_DC_CONNECTIONS -> supports(Capability.DC);
            default -> true;
        };
        return applies ? hca.profile().limit(limit) : 0;
    }

    @Override
    public boolean supports(Capability capability) {
        return hca.profile().supports(capability) && port.lacks(capability) == null;
    }

    @Override
    public QueueSizes queryQueueLimits(QueuePairConfig config) {
        return new QueuePlan(this, config).limits();
    }

    @Override
    public PortAttributes queryPort() {
        enter();
        try {
            return new PortAttributes(
                    hca.isUp(),
                    Mtu.MTU_4096,
                    port.mtu(),
                    port.lid(),
                    Hca.MAX_MESSAGE,
                    hca.counters().get(Counter.DROP_BAD_QKEY),
                    hca.counters().get(Counter.DROP_BAD_PKEY));
        } finally {
            engine.unlock();
        }
    }

    @Override
    public Gid gid() {
        return port.gid();
    }

    @Override
    public ProtectionDomain allocateProtectionDomain() {
        enter();
        try {
            inventory.requireRoom(Limit.MAX_PD);
            return inventory.add(new PdHandle(this, ++lastDomainNumber));
        } finally {
            engine.unlock();
        }
    }

    @Override
    public CompletionChannel createCompletionChannel() {
        enter();
        try {
            inventory.requireAlive();
            return inventory.add(new ChannelHandle(this));
        } finally {
            engine.unlock();
        }
    }

    @Override
    public CompletionQueue createCompletionQueue(CompletionQueueConfig config) {
        return CqHandle.create(this, config);
    }

    @Override
    public XrcDomain createXrcDomain() {
        return XrcDomainHandle.open(this, null, true);
    }

    @Override
    public XrcDomain createXrcDomain(String name) {
        return XrcDomainHandle.open(this, Objects.requireNonNull(name), true);
    }

    @Override
    public XrcDomain openXrcDomain(String name) {
        return XrcDomainHandle.open(this, Objects.requireNonNull(name), false);
    }

    @Override
    public void postTasks(List<PostTask> tasks) {
        enter();
        try {
            Chains.postTasks(tasks, this::own);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public AsyncEvent awaitEvent() throws InterruptedException {
        return events.await();
    }

    @Override
    public @Nullable AsyncEvent awaitEvent(Duration timeout) throws InterruptedException {
        return events.await(Engine.nanos(timeout));
    }

    @Override
    public Subscription onEvent(Executor executor, Consumer<? super AsyncEvent> handler) {
        return EventDispatcher.events(
                new HandlerSource<>(engine, hca.events().waiters, this, this::requireOpen, events::take),
                executor,
                handler);
    }

    @Override
    public long clockNanos() {
        enter();
        try {
            return engine.now();
        } finally {
            engine.unlock();
        }
    }

    @Override
    public Map<String, Long> counters() {
        return inspect(hca.counters()::snapshot);
    }

    @Override
    public <T> Optional<T> extension(Class<T> type) {
        return Optional.ofNullable(type.cast(type == SoftDevice.class ? new Controls(this) : extensions.get(type)));
    }

    @Override
    public void close() {
        hca.beginClosing();
        for (Service service : services) {
            service.beforeClosing();
        }
        lock();
        boolean closing = !closed;
        try {
            if (closing) {

                closed = true;
                inventory.destroyAll();
                port.close();
                hca.events().waiters.wake();
            }
        } finally {
            engine.unlock();
            if (closing) {
                onClosed.run();
            }
        }
    }

    @Override
    public String toString() {
        return hca.name();
    }

    private final class Events extends Mailbox<AsyncEvent> {
        Events() {
            super(hca.engine(), hca.events().waiters);
        }

        @Override
        public boolean getAsBoolean() {
            return closed || hca.events().hasEvent();
        }

        @Override
        @Nullable
        AsyncEvent take() {
            requireOpen();
            return hca.events().take();
        }
    }
}
