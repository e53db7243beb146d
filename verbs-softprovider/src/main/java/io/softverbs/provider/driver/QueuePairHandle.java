package io.softverbs.provider.driver;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.Capability;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.LsoOffer;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.rules.BringUp;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.api.rules.ReceiveChecks;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Port;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.SendQueue;
import io.softverbs.provider.lso.RuleSets;
import io.softverbs.provider.ring.WqeDump;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A queue pair, or one of the handles that share an XRC receive queue pair. */
public final class QueuePairHandle extends Resource implements QueuePair {
    private static final int MAX_MSS = 0xFFFF;

    private final Qp qp;
    private final @Nullable PdHandle domain;
    private final QueuePairConfig config;
    private final QueueSizes sizes;
    private final int firstPsn;
    private final @Nullable SendPoster sender;
    private final @Nullable ReceivePoster receiver;
    private final QueuePairRings rings;
    private Set<Gid> groups = Set.of();

    /** Creates a queue pair. It allocates the rings before it takes the engine's lock. */
    static QueuePairHandle create(QueuePlan plan, @Nullable PdHandle domain, @Nullable XrcDomainHandle xrcDomain) {
        DeviceHandle device = plan.device;
        QueuePairConfig config = plan.config;
        QueueSizes sizes = plan.grant();
        CqHandle sendCq = plan.sends() ? device.own(config.sendCq(), CqHandle.class, "send CQ") : null;
        CqHandle receiveCq = plan.receives() ? device.own(config.receiveCq(), CqHandle.class, "receive CQ") : null;
        SrqHandle srq = config.sharedReceiveQueue() == null
                ? null
                : device.own(config.sharedReceiveQueue(), SrqHandle.class, "shared receive queue");
        if (srq != null && srq.queue.xrcDomain() != null) {
            throw ConfigChecks.xrcQueueGiven(srq);
        }
        QueuePairRings.Owners owners = new QueuePairRings.Owners(domain, xrcDomain, sendCq, receiveCq, srq);
        QueuePairRings rings = new QueuePairRings(plan, sizes, owners);
        device.lock();
        try {
            device.inventory.requireRoom(Limit.MAX_QP, owners.all());
            QueuePairHandle handle = device.inventory.add(new QueuePairHandle(plan, sizes, rings), owners.all());
            if (xrcDomain != null) {
                xrcDomain.shared.add(handle);
            }
            return handle;
        } catch (VerbsException e) {
            rings.free();
            throw e;
        } finally {
            device.hca().engine().unlock();
        }
    }

    private QueuePairHandle(QueuePlan plan, QueueSizes sizes, QueuePairRings rings) {
        super(plan.device);
        config = plan.config;
        this.sizes = sizes;
        this.rings = rings;
        domain = rings.owners().domain();
        qp = rings.createQp(this, config);
        firstPsn = Uint24.of(device.hca().random().nextInt());
        boolean hasOwnReceives = plan.receives() && !qp.receiveQueue.isShared();
        receiver = hasOwnReceives ? new ReceivePoster(this, qp.receiveQueue.ring, qp) : null;
        sender = plan.sends() ? newSender(MemoryWindow.Type.TYPE_2) : null;
    }

    private SendPoster newSender(MemoryWindow.Type windows) {
        return new SendPoster(this, qp, Objects.requireNonNull(domain), config, sizes, windows);
    }

    /** Opens another handle to an XRC receive queue pair. */
    QueuePairHandle(QueuePairHandle other) {
        super(other.device);
        qp = other.qp;
        domain = other.domain;
        config = other.config;
        sizes = other.sizes;
        firstPsn = other.firstPsn;
        sender = null;
        receiver = null;
        rings = other.rings;
    }

    /** Returns the device's side of the queue pair. */
    public Qp core() {
        return qp;
    }

    public boolean isClosed() {
        return closed;
    }

    @Override
    void onNamed(String name) {
        qp.name = name;
    }

    @Override
    public ProtectionDomain protectionDomain() {
        if (domain == null) {
            throw Checks.invalid(this + " belongs to an XRC domain, and has no protection domain");
        }
        return domain;
    }

    @Override
    public int number() {
        if (qp.type == QueuePairType.DC_TARGET && qp.state().compareTo(QueuePairState.RTR) < 0 && !closed) {
            throw Checks.invalid("a DC target has a number only from RTR; call activate() first");
        }
        return qp.number;
    }

    @Override
    public QueuePairType type() {
        return qp.type;
    }

    @Override
    public QueuePairState state() {
        // It takes the lock so that a caller who sees a new state also finds the completions and events of the change.
        enter();
        try {
            return qp.state();
        } finally {
            engine.unlock();
        }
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
        enter();
        try {
            return new QueuePairAttributes().setAll(qp.attributes()).state(qp.state());
        } finally {
            engine.unlock();
        }
    }

    @Override
    public boolean isDraining() {
        return getLocked(qp::isDraining);
    }

    @Override
    public void modify(QueuePairAttributes attributes) {
        enter();
        try {
            device.inventory.requireAlive();
            qp.modify(attributes);
            if (qp.state() == QueuePairState.RESET) {
                rings.empty(qp.number, observer);
            }
        } catch (VerbsException e) {
            throw attribute(e);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public Endpoint endpoint() {
        QueuePairAttributes now = query();
        Port port = device.port();
        int psn = now.has(QueuePairAttributes.Field.SQ_PSN) ? now.sendPsn() : firstPsn;
        return new Endpoint(port.gid(), port.lid(), number(), psn, port.mtu());
    }

    @Override
    public void connect(Endpoint remote, QueuePairAttributes overrides) {
        bringUp(Objects.requireNonNull(remote), overrides);
    }

    @Override
    public void activate(QueuePairAttributes overrides) {
        bringUp(null, overrides);
    }

    private void bringUp(@Nullable Endpoint remote, QueuePairAttributes overrides) {
        enter();
        try {
            device.inventory.requireAlive();
            Port port = device.port();
            BringUp.run(qp, new Endpoint(port.gid(), port.lid(), qp.number, firstPsn, port.mtu()), remote, overrides);
        } catch (VerbsException e) {
            throw attribute(e);
        } finally {
            engine.unlock();
        }
    }

    @Override
    VerbsException attribute(VerbsException refusal) {
        return qp.name.isEmpty()
                ? refusal
                : new VerbsException(refusal.errno(), qp.attribute(refusal.explanation()), refusal.badRequest());
    }

    private SendPoster requireSendQueue(@Nullable SendRequest request) {
        if (sender == null) {
            throw SendChecks.noQueue(this, qp.type, request);
        }
        return sender;
    }

    @Override
    public void postSend(SendRequest request) {
        requireSendQueue(request).post(request, false);
    }

    @Override
    public boolean tryPostSend(SendRequest request) {
        return requireSendQueue(request).post(request, true);
    }

    private ReceivePoster requireReceiveQueue(ReceiveRequest request) {
        if (receiver == null) {
            throw ReceiveChecks.noOwnQueue(this, config, request);
        }
        return receiver;
    }

    @Override
    public void postReceive(ReceiveRequest request) {
        requireReceiveQueue(request).post(request, false);
    }

    @Override
    public boolean tryPostReceive(ReceiveRequest request) {
        return requireReceiveQueue(request).post(request, true);
    }

    @Override
    public int bindWindow(MemoryWindow window, WindowBinding binding, long id, boolean signaled) {
        int key = (window.remoteKey() & ~0xFF) | ((window.remoteKey() + 1) & 0xFF);
        SendRequest request =
                new SendRequest().id(id).bindWindow(window, key & 0xFF, binding).signaled(signaled);
        requireSendQueue(request);
        newSender(MemoryWindow.Type.TYPE_1).post(request, false);
        return key;
    }

    @Override
    public void attachMulticast(Gid group) {
        runLocked(() -> {
            checkGroup(group);
            if (!groups.contains(group)) {
                device.port().requireDatagrams(group).attach(group, qp);
                groups = groups.isEmpty() ? new LinkedHashSet<>() : groups;
                groups.add(group);
            }
        });
    }

    @Override
    public void detachMulticast(Gid group) {
        runLocked(() -> {
            checkGroup(group);
            if (!groups.contains(group)) {
                throw Checks.invalid(this + " is not attached to " + group);
            }
            groups.remove(group);
            device.port().requireDatagrams(group).detach(group, qp);
        });
    }

    private void checkGroup(Gid group) {
        device.require(Capability.MULTICAST, "a multicast group");
        Checks.checkGroup(this, qp.type, group);
    }

    @Override
    public List<LsoOffer> lsoOffers() {
        requireOpen();
        int header = sizes.maxLsoHeader();
        int segment = qp.type == QueuePairType.UD ? device.port().mtu().bytes() : header + MAX_MSS;
        return header == 0
                ? List.of()
                : device.hca().ruleSets().names().stream()
                        .map(ruleSet -> new LsoOffer(ruleSet, header, device.limit(Limit.MAX_TSO), segment))
                        .toList();
    }

    @Override
    public List<LsoOffer> lsoOffers(AddressHandle destination) {
        device.own(destination, AhHandle.class, "address handle");
        if (qp.type != QueuePairType.UD && qp.type != QueuePairType.DC_INITIATOR) {
            throw Checks.invalid(this + " is of type " + qp.type + ", which uses no address handle");
        }
        return lsoOffers();
    }

    @Override
    public void selectLso(LsoRuleSet ruleSet) {
        requireOpen();
        device.require(Capability.LSO, "a rule set");
        if (sizes.maxLsoHeader() == 0) {
            throw Checks.invalid(this + " offers no rule set: create it with a maxLsoHeader above 0");
        }
        RuleSets known = device.hca().ruleSets();
        if (known.idOf(ruleSet) == 0) {
            throw Checks.invalid(this + " does not offer " + ruleSet + "; it offers " + known.names());
        }
        requireSendQueue(null).selectRuleSet(known.idOf(ruleSet));
    }

    @Override
    public Map<String, Long> counters() {
        return device.inspect(qp.counters::snapshot);
    }

    @Override
    public String dump() {
        return getLocked(() -> {
            SendQueue queue = qp.sendQueue;
            return qp.type + " " + this + " in " + qp.state() + "\n"
                    + (sender == null
                            ? ""
                            : WqeDump.of(queue.ring, qp.type, queue.fetchedRequests(), queue.finishedRequests()))
                    + (receiver == null ? "" : WqeDump.of(qp.receiveQueue.ring));
        });
    }

    @Override
    @Nullable
    String obstacleToClosing() {
        if (!groups.isEmpty()) {
            return "it is still attached to the multicast groups " + groups;
        }
        Qp enabler = device.hca().findDependant(false, qp.number);
        return enabler == null ? null : "an enable of " + enabler + " that has not run names it";
    }

    @Override
    void prepareToClose() {
        rings.prepareToEmpty();
    }

    @Override
    void release() {
        for (Gid group : groups) {
            device.port().requireDatagrams(group).detach(group, qp);
        }
        if (!(qp.xrcDomain instanceof SharedXrcDomain xrcDomain) || xrcDomain.remove(this)) {
            qp.close();
            rings.empty(qp.number, observer);
            rings.free();
        }
    }

    @Override
    public String toString() {
        return qp.toString();
    }
}
