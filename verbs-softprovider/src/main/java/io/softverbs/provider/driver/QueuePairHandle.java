package io.softverbs.provider.driver;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.Capability;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Errno;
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
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Port;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.QpParts;
import io.softverbs.provider.hca.ReceiveQueue;
import io.softverbs.provider.lso.RuleSets;
import io.softverbs.provider.ring.OwnReceiveRing;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeDump;
import java.nio.ByteBuffer;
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
    private final @Nullable ReceiveRing ownReceives;
    private Set<Gid> groups = Set.of();

    /** Creates a queue pair; the caller holds the engine's lock. */
    static QueuePairHandle create(QueuePlan plan, @Nullable PdHandle domain, @Nullable XrcDomainHandle xrcDomain) {
        DeviceHandle device = plan.device;
        QueuePairConfig config = plan.config;
        QueueSizes sizes = plan.grant();
        CqHandle sendCq = plan.sends() ? device.own(config.sendCq(), CqHandle.class, "send CQ") : null;
        CqHandle receiveCq = plan.receives() ? device.own(config.receiveCq(), CqHandle.class, "receive CQ") : null;
        SrqHandle srq = config.sharedReceiveQueue() == null
                ? null
                : device.own(config.sharedReceiveQueue(), SrqHandle.class, "shared receive queue");
        if (srq != null && srq.queue.xrcDomain != null) {
            throw Checks.invalid(srq + " is an XRC queue, which senders name by its number");
        }
        device.inventory.requireRoom(Limit.MAX_QP);
        Owners owners = new Owners(domain, xrcDomain, sendCq, receiveCq, srq);
        return device.inventory.add(
                new QueuePairHandle(plan, sizes, owners), domain, xrcDomain, sendCq, receiveCq, srq);
    }

    private record Owners(
            @Nullable PdHandle domain,
            @Nullable XrcDomainHandle xrcDomain,
            @Nullable CqHandle sendCq,
            @Nullable CqHandle receiveCq,
            @Nullable SrqHandle srq) {}

    private QueuePairHandle(QueuePlan plan, QueueSizes sizes, Owners owners) {
        super(plan.device);
        config = plan.config;
        this.sizes = sizes;
        // One buffer: the doorbell record, the receive ring, the send ring.
        int receiveBytes = Math.max(
                Wqe.BLOCK,
                OwnReceiveRing.stride(sizes.maxReceiveSges()) * RingMemory.powerOfTwo(sizes.maxReceiveRequests()));
        ByteBuffer memory = RingMemory.allocate((long) Wqe.BLOCK + receiveBytes + plan.sendBytes());
        SendRing sends =
                new SendRing(memory.slice(Wqe.BLOCK + receiveBytes, plan.sendBytes()), memory, sizes.maxSendRequests());
        this.domain = owners.domain;
        int domain = owners.domain == null ? 0 : owners.domain.number;
        ReceiveQueue receives = owners.srq != null
                ? owners.srq.queue
                : ReceiveQueue.own(
                        device.hca(),
                        new OwnReceiveRing(
                                memory.slice(Wqe.BLOCK, receiveBytes),
                                memory,
                                sizes.maxReceiveRequests(),
                                sizes.maxReceiveSges()),
                        domain);
        qp = new Qp(
                device.hca(),
                device.port(),
                config,
                new QpParts(
                        this,
                        domain,
                        sends,
                        owners.sendCq == null ? null : owners.sendCq.cq,
                        receives,
                        owners.receiveCq == null ? null : owners.receiveCq.cq,
                        owners.xrcDomain == null ? null : owners.xrcDomain.shared));
        firstPsn = device.hca().random().nextInt() & Uint24.MAX;
        ownReceives = plan.receives() && owners.srq == null ? receives.ring : null;
        sender = plan.sends() ? new SendPoster(this, qp, Objects.requireNonNull(owners.domain), config, sizes) : null;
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
        ownReceives = null;
    }

    /** Returns the device's side of it. */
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
        // Under the lock, so that the caller sees all that came with a change of state.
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
        enter();
        try {
            return qp.isDraining();
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void modify(QueuePairAttributes attributes) {
        enter();
        try {
            device.inventory.requireAlive();
            qp.modify(attributes);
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
            BringUp.run(qp, firstPsn, remote, overrides);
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

    private SendPoster sender(@Nullable SendRequest request) {
        if (sender == null) {
            throw new VerbsException(
                    Errno.EINVAL, this + " is of type " + qp.type + ", which has no send queue", request);
        }
        return sender;
    }

    @Override
    public void postSend(SendRequest request) {
        sender(request).post(request, false, MemoryWindow.Type.TYPE_2);
    }

    @Override
    public boolean tryPostSend(SendRequest request) {
        return sender(request).post(request, true, MemoryWindow.Type.TYPE_2);
    }

    private ReceiveRing ownReceives(ReceiveRequest request) {
        if (ownReceives == null) {
            throw new VerbsException(
                    Errno.EINVAL,
                    this
                            + (qp.receiveQueue.isShared()
                                    ? " takes its receives from a shared receive queue; post them there"
                                    : " is of type " + qp.type + ", which has no receive queue"),
                    request);
        }
        return ownReceives;
    }

    @Override
    public void postReceive(ReceiveRequest request) {
        ReceivePoster.post(this, ownReceives(request), qp, request, false);
    }

    @Override
    public boolean tryPostReceive(ReceiveRequest request) {
        return ReceivePoster.post(this, ownReceives(request), qp, request, true);
    }

    @Override
    public int bindWindow(MemoryWindow window, WindowBinding binding, long id, boolean signaled) {
        int key = window.remoteKey() & ~0xFF | window.remoteKey() + 1 & 0xFF;
        SendRequest request =
                new SendRequest().id(id).bindWindow(window, key & 0xFF, binding).signaled(signaled);
        sender(request).post(request, false, MemoryWindow.Type.TYPE_1);
        return key;
    }

    @Override
    public void attachMulticast(Gid group) {
        enter();
        try {
            checkGroup(group);
            if (!groups.contains(group)) {
                device.port().requireDatagrams(group).attach(group, qp);
                groups = groups.isEmpty() ? new LinkedHashSet<>() : groups;
                groups.add(group);
            }
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void detachMulticast(Gid group) {
        enter();
        try {
            checkGroup(group);
            if (!groups.contains(group)) {
                throw Checks.invalid(this + " is not attached to " + group);
            }
            groups.remove(group);
            device.port().requireDatagrams(group).detach(group, qp);
        } finally {
            engine.unlock();
        }
    }

    private void checkGroup(Gid group) {
        device.require(Capability.MULTICAST, "a multicast group");
        if (qp.type != QueuePairType.UD) {
            throw Checks.invalid(this + " is of type " + qp.type + "; only UD has multicast");
        }
        if (!group.isMulticast()) {
            throw Checks.invalid("the GID " + group + " is not multicast (ff00::/8 or 224.0.0.0/4)");
        }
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
        sender(null).selectRuleSet(known.idOf(ruleSet));
    }

    @Override
    public Map<String, Long> counters() {
        engine.lock();
        try {
            return qp.counters.snapshot();
        } finally {
            engine.unlock();
        }
    }

    @Override
    public String dump() {
        enter();
        try {
            return qp.type + " " + this + " in " + qp.state() + "\n" + (sender == null ? "" : qp.sendQueue.dump())
                    + (ownReceives == null ? "" : WqeDump.of(ownReceives));
        } finally {
            engine.unlock();
        }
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
    void release() {
        for (Gid group : groups) {
            device.port().requireDatagrams(group).detach(group, qp);
        }
        if (!(qp.xrcDomain instanceof XrcDomainHandle.Shared domain) || XrcDomainHandle.drop(domain, this)) {
            qp.close();
        }
    }

    @Override
    public String toString() {
        return qp.toString();
    }
}
