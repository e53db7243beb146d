package io.softverbs.api;

import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An open RDMA adapter with one port ({@code ibv_context}). {@link Verbs#open(String)} opens one. */
public interface Device extends AutoCloseable {
    /** Returns the name, such as {@code roce:127.0.0.1:4791} ({@code ibv_get_device_name}). */
    String name();

    /** Returns the node GUID ({@code ibv_get_device_guid}). */
    long guid();

    /** Returns the family of protocols that it speaks ({@code ibv_device.transport_type}). */
    TransportType transport();

    /** Returns a limit ({@code ibv_query_device}). */
    int limit(Limit limit);

    /** Returns whether the device has a capability ({@code ibv_query_device}, {@code device_cap_flags}). */
    boolean supports(Capability capability);

    /**
     * Returns the most that {@link ProtectionDomain#createQueuePair} accepts for the config's type, operations and LSO
     * header size; one more is refused. A config that names its {@link QueuePairConfig#operations operations} may get
     * more entries and inline data than {@link #limit} promises to all. libibverbs has no counterpart, so a real
     * adapter gives its limits, each of which may hold only alone.
     */
    QueueSizes queryQueueLimits(QueuePairConfig config);

    /** Returns the state of the port ({@code ibv_query_port}). */
    PortAttributes queryPort();

    /** Returns the kind of network that the port is on ({@code link_layer}). */
    default LinkLayer linkLayer() {
        return LinkLayer.ETHERNET;
    }

    /** Returns the GID of the port ({@code ibv_query_gid}). Only on RoCE is that sure to be an IP address. */
    Gid gid();

    /**
     * Returns the IP address at which the connection manager reaches this device.
     *
     * @throws VerbsException EADDRNOTAVAIL if the network interface of a real adapter has none
     */
    default InetAddress address() {
        return gid().toInetAddress();
    }

    /** Creates a protection domain ({@code ibv_alloc_pd}). */
    ProtectionDomain allocateProtectionDomain();

    /** Creates a channel for completion events ({@code ibv_create_comp_channel}). */
    CompletionChannel createCompletionChannel();

    /** Creates a completion queue of at least that many entries ({@code ibv_create_cq}). */
    default CompletionQueue createCompletionQueue(int capacity) {
        return createCompletionQueue(CompletionQueueConfig.ofCapacity(capacity));
    }

    /** Creates a completion queue that reports to a channel ({@code ibv_create_cq}). */
    default CompletionQueue createCompletionQueue(int capacity, CompletionChannel channel) {
        return createCompletionQueue(CompletionQueueConfig.ofCapacity(capacity).channel(channel));
    }

    /** Creates a completion queue ({@code ibv_create_cq_ex}). */
    CompletionQueue createCompletionQueue(CompletionQueueConfig config);

    /** Creates an XRC domain that has no name ({@code ibv_open_xrcd} with fd -1). */
    XrcDomain createXrcDomain();

    /** Creates a named XRC domain, or throws EEXIST ({@code ibv_open_xrcd} with O_CREAT and O_EXCL). */
    XrcDomain createXrcDomain(String name);

    /** Opens this device's XRC domain of that name, creating it if need be ({@code ibv_open_xrcd} with O_CREAT). */
    XrcDomain openXrcDomain(String name);

    /**
     * Posts to several queue pairs in order, with no other task list in between ({@code ibv_exp_post_task}). A refusal
     * names the task and its bad request; what came before stays posted.
     */
    void postTasks(List<PostTask> tasks);

    /** Waits for an asynchronous event ({@code ibv_get_async_event}). It needs no acknowledgement. */
    AsyncEvent awaitEvent() throws InterruptedException;

    /** As {@link #awaitEvent()}, but returns null once the timeout has passed. */
    @Nullable
    AsyncEvent awaitEvent(Duration timeout) throws InterruptedException;

    /**
     * Gives every asynchronous event to a handler, by the rules of {@link Subscription}, instead of {@link #awaitEvent}.
     *
     * @throws VerbsException EBUSY if the device has a handler already
     */
    default Subscription onEvent(Executor executor, Consumer<? super AsyncEvent> handler) {
        throw VerbsException.notProvided(this, "onEvent");
    }

    /**
     * Returns the clock of {@link WorkCompletion#timestampNanos}, whose origin is arbitrary. In a simulation it is the
     * virtual time ({@code ibv_query_rt_values_ex}).
     */
    default long clockNanos() {
        throw VerbsException.notProvided(this, "clockNanos");
    }

    /** Returns a snapshot of the device's counters by {@linkplain CounterNames name} (Linux's {@code hw_counters}). */
    Map<String, Long> counters();

    /** Returns an interface of the provider's that goes beyond the verbs, if this device has it. */
    <T> Optional<T> extension(Class<T> type);

    /** Closes the device and everything created on it ({@code ibv_close_device}). */
    @Override
    void close();
}
