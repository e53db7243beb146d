package io.softverbs.ibverbs;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Capability;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.LsoOffer;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.PortAttributes;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairAttributes.Field;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.rules.BringUp;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.api.rules.ReceiveChecks;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.Qp;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A queue pair. */
final class IbvQueuePair extends LabeledObject implements QueuePair {
    // The adapter edits these by itself, whichever the header is.
    private static final List<LsoRuleSet> ADAPTER_RULE_SETS = List.of(LsoRuleSet.TCP_IPV4, LsoRuleSet.TCP_IPV6);

    final QueuePairStates states;
    private final int number;
    private final int firstPsn = ThreadLocalRandom.current().nextInt(1 << 24);
    private final QueuePairConfig config;
    private final QueueSizes sizes;
    private final QueuePairFactory.Parts parts;
    private final @Nullable IbvSendQueue sends;
    private final @Nullable IbvReceiveQueue receives;
    private final List<WorkQueue> queues = new ArrayList<>(2);
    private final AtomicReference<@Nullable String> failure = new AtomicReference<>();

    /** The LID of each group that it is attached to. Guarded by the device's lock. */
    private final Map<Gid, Integer> groups = new LinkedHashMap<>();

    IbvQueuePair(
            IbvDevice device, long pointer, QueuePairConfig config, QueueSizes sizes, QueuePairFactory.Parts parts) {
        super(device, pointer);
        this.config = config;
        this.sizes = sizes;
        this.parts = parts;
        number = Qp.QP_NUM.getInt(pointer);
        states = new QueuePairStates(this);
        IbvDomain domain = parts.domain();
        sends = domain == null ? null : new IbvSendQueue(this, domain, config, sizes);
        receives = domain == null || !ConfigChecks.hasOwnReceives(config)
                ? null
                : new IbvReceiveQueue(
                        this, domain, Context.POST_RECV, sizes.maxReceiveRequests(), sizes.maxReceiveSges());
        Stream.of(sends, receives).filter(Objects::nonNull).forEach(queues::add);
        announceDatagrams(true);
    }

    private void announceDatagrams(boolean open) {
        IbvReceiveQueue queue = parts.srq() != null ? parts.srq().queue : receives;
        if (queue != null && type() == QueuePairType.UD) {
            queue.setDatagrams(number, open);
        }
    }

    /** Keeps the first reason why it failed, for the requests that are flushed. It follows the word "because". */
    void noteFailure(String reason) {
        failure.compareAndSet(null, reason);
    }

    @Nullable
    String failure() {
        return failure.get();
    }

    /** Names the other end of its connection. */
    String peer() {
        QueuePairAttributes set = states.attributes();
        return set.has(Field.DEST_QPN) && set.has(Field.AV)
                ? "QP " + hex(set.remoteQueuePair()) + " at "
                        + set.addressVector().gid()
                : "the peer";
    }

    @Override
    void onEvent(AsyncEvent event) {
        switch (event.type()) {
            case QP_FATAL, QP_REQ_ERR, QP_ACCESS_ERR -> noteFailure(event.explanation());
            default -> {}
        }
    }

    @Override
    public IbvDomain protectionDomain() {
        if (parts.domain() == null) {
            throw Checks.invalid(this + " is of type " + type() + ", which has no protection domain");
        }
        return parts.domain();
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public QueuePairType type() {
        return config.type();
    }

    @Override
    public QueuePairState state() {
        return call(states::state);
    }

    @Override
    public QueueSizes sizes() {
        return sizes;
    }

    @Override
    public QueuePairConfig config() {
        return config.copy();
    }

    @Override
    public QueuePairAttributes query() {
        return call(() -> new QueuePairAttributes().setAll(states.attributes()).state(states.state()));
    }

    @Override
    public boolean isDraining() {
        return call(states::isDraining);
    }

    @Override
    public void modify(QueuePairAttributes attributes) {
        run(() -> {
            boolean fails = attributes.has(Field.STATE)
                    && attributes.state() == QueuePairState.ERR
                    && states.last() != QueuePairState.RESET;
            if (fails && states.state() != QueuePairState.ERR) {
                noteFailure("the application moved it there");
            }
            states.modify(attributes);
        });
    }

    /** Runs the move to RESET with no post under way, and if that gives 0, forgets all requests and completions. */
    int withQueuesEmptied(IntSupplier reset) {
        dropCompletions();
        synchronized (sends == null ? this : sends) {
            synchronized (receives == null ? this : receives) {
                int errno = reset.getAsInt();
                if (errno != 0) {
                    return errno;
                }
                queues.forEach(WorkQueue::reset);
                failure.set(null);
            }
        }
        dropCompletions();
        return 0;
    }

    private void dropCompletions() {
        if (parts.sendCq() != null && sends != null && sends.isInUse()) {
            parts.sendCq().dropCompletionsOf(number);
        }
        if (parts.receiveCq() != null && (receives == null || receives.isInUse())) {
            parts.receiveCq().dropCompletionsOf(number);
        }
    }

    @Override
    public Endpoint endpoint() {
        return call(() -> {
            PortAttributes port = device.port.attributes();
            QueuePairAttributes set = states.attributes();
            int psn = set.has(Field.SQ_PSN) ? set.sendPsn() : firstPsn;
            return new Endpoint(device.gid(), port.lid(), number, psn, port.activeMtu());
        });
    }

    @Override
    public void connect(Endpoint remote, QueuePairAttributes overrides) {
        run(() -> BringUp.run(states, endpoint(), Objects.requireNonNull(remote), overrides));
    }

    @Override
    public void activate(QueuePairAttributes overrides) {
        run(() -> BringUp.run(states, endpoint(), null, overrides));
    }

    private IbvSendQueue sends(SendRequest request) {
        if (sends == null) {
            throw SendChecks.noQueue(this, type(), request);
        }
        return sends;
    }

    @Override
    public void postSend(SendRequest request) {
        sends(request).post(request, false, MemoryWindow.Type.TYPE_2);
    }

    @Override
    public boolean tryPostSend(SendRequest request) {
        return sends(request).post(request, true, MemoryWindow.Type.TYPE_2);
    }

    @Override
    public int bindWindow(MemoryWindow window, WindowBinding binding, long id, boolean signaled) {
        // The library chooses the key of this type.
        SendRequest request =
                new SendRequest().id(id).bindWindow(window, 0, binding).signaled(signaled);
        synchronized (sends(request)) {
            sends(request).post(request, false, MemoryWindow.Type.TYPE_1);
            return window.remoteKey();
        }
    }

    private IbvReceiveQueue receives(ReceiveRequest request) {
        if (receives == null) {
            throw ReceiveChecks.noOwnQueue(this, config, request);
        }
        return receives;
    }

    @Override
    public void postReceive(ReceiveRequest request) {
        receives(request).post(request, false);
    }

    @Override
    public boolean tryPostReceive(ReceiveRequest request) {
        return receives(request).post(request, true);
    }

    @Override
    public void attachMulticast(Gid group) {
        attachMulticast(group, 0);
    }

    /** InfiniBand also needs the group's LID, which joining it through the connection manager gives. */
    void attachMulticast(Gid group, int lid) {
        run(() -> {
            checkGroup(group);
            if (!groups.containsKey(group)) {
                SystemErrors.check(
                        changeGroup(CFunction.IBV_ATTACH_MCAST, group, lid), this + " cannot be attached to " + group);
                groups.put(group, lid);
            }
        });
    }

    @Override
    public void detachMulticast(Gid group) {
        run(() -> {
            checkGroup(group);
            Integer lid = groups.get(group);
            if (lid == null) {
                throw Checks.invalid(this + " is not attached to " + group);
            }
            SystemErrors.check(
                    changeGroup(CFunction.IBV_DETACH_MCAST, group, lid), this + " cannot be detached from " + group);
            groups.remove(group);
        });
    }

    boolean isAttachedTo(Gid group) {
        return groups.containsKey(group);
    }

    private void checkGroup(Gid group) {
        device.require(Capability.MULTICAST, "a multicast group");
        Checks.checkGroup(this, type(), group);
    }

    private int changeGroup(CFunction function, Gid group, int lid) {
        try (Scratch scratch = new Scratch()) {
            return function.status(pointer, scratch.copyOf(group.toBytes()), lid);
        }
    }

    @Override
    public List<LsoOffer> lsoOffers() {
        requireOpen();
        int header = sizes.maxLsoHeader();
        int segment = device.queryPort().activeMtu().bytes();
        return ADAPTER_RULE_SETS.stream()
                .filter(ruleSet -> header > 0)
                .map(ruleSet -> new LsoOffer(ruleSet, header, device.limit(Limit.MAX_TSO), segment))
                .toList();
    }

    @Override
    public List<LsoOffer> lsoOffers(AddressHandle destination) {
        device.own(destination, IbvAddressHandle.class, "address handle");
        return lsoOffers();
    }

    @Override
    public void selectLso(LsoRuleSet ruleSet) {
        device.require(Capability.LSO, "a rule set");
        List<LsoRuleSet> offered = lsoOffers().stream().map(LsoOffer::ruleSet).toList();
        if (!offered.contains(ruleSet)) {
            throw Checks.invalid(this + " does not offer " + ruleSet + "; it offers " + offered);
        }
    }

    /** Linux counts by port, so a queue pair has none. */
    @Override
    public Map<String, Long> counters() {
        return Map.of();
    }

    @Override
    public String dump() {
        return call(() -> type() + " " + this + " in " + states.state() + "\n"
                + queues.stream().map(WorkQueue::dump).collect(Collectors.joining()));
    }

    @Override
    @Nullable
    String obstacleToClosing() {
        return groups.isEmpty() ? null : "it is still attached to the multicast groups " + groups.keySet();
    }

    @Override
    int destroy() {
        queues.forEach(WorkQueue::awaitPost);
        groups.forEach((group, lid) -> changeGroup(CFunction.IBV_DETACH_MCAST, group, lid));
        dropCompletions();
        return CFunction.IBV_DESTROY_QP.status(pointer);
    }

    @Override
    void release() {
        dropCompletions();
        announceDatagrams(false);
        queues.forEach(WorkQueue::release);
        device.queuePairs.remove(number, this);
    }

    @Override
    String describe() {
        return "QP " + hex(number);
    }
}
