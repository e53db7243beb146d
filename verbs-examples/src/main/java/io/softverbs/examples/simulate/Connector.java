package io.softverbs.examples.simulate;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairConfig.Flag;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.XrcDomain;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes connections of every type, with random sizes and attributes. */
final class Connector {
    private static final int PSN_LIMIT = 1 << 24;
    private static final int QUEUE_KEY = 0x1234;

    private final World world;
    private final Weather weather;
    private final Runnable whileWaiting;
    // What each node keeps for all its connections, from first use.
    private final Map<Node, Inbox> sharedInboxes = new HashMap<>();
    private final Map<Node, SharedReceiveQueue> sharedQueues = new HashMap<>();
    private final Map<Node, XrcDomain> xrcDomains = new HashMap<>();
    private final Map<Node, List<XrcQueue>> xrcQueues = new HashMap<>();
    private final Map<Node, Receiver> targets = new HashMap<>();
    private final Map<Node, Receiver> datagramListeners = new HashMap<>();
    private final Set<Integer> senderNumbers = new HashSet<>();

    private record XrcQueue(int number, Inbox inbox) {}

    private record Receiver(QueuePair qp, Inbox inbox) {}

    Connector(World world, Weather weather, Runnable whileWaiting) {
        this.whileWaiting = whileWaiting;
        this.world = world;
        this.weather = weather;
    }

    /** Returns a new connection, or null if the network kept the connection manager from making it. */
    @Nullable
    Connection connect() {
        Connection connection = new Connection(world, weather);
        // Now and then the two are the same.
        Node a = world.anyOf(world.nodes);
        Node b = world.anyOf(world.nodes);
        int kind = world.iwarp ? 0 : world.between(0, 9);
        switch (kind) {
            case 0 -> {
                return connectByManager(connection, a, b) ? connection : null;
            }
            case 1, 2, 3 -> connectDirectly(connection, QueuePairType.RC, a, b);
            case 4 -> connectDirectly(connection, QueuePairType.UC, a, b);
            case 5 -> addUnconnected(connection, QueuePairType.UD, a);
            case 6, 7 -> addUnconnected(connection, QueuePairType.DC_INITIATOR, a);
            default -> connectXrc(connection, a, b);
        }
        return connection;
    }

    private QueuePairConfig config(QueuePairType type, Node node) {
        QueuePairConfig config = QueuePairConfig.of(type)
                .sendCq(node.cq)
                .receiveCq(node.cq)
                .maxSendRequests(world.between(2, 16))
                .maxSendSges(Workload.MAX_PIECES)
                .maxInlineData(world.between(0, 200))
                .maxLsoHeader(Workload.MAX_HEADER)
                .maxReceiveRequests(Inbox.DEPTH)
                .maxReceiveSges(2)
                .with(Flag.CROSS_CHANNEL);
        // The queue pair that gives the enables is of type UD, which iWARP lacks.
        if (!world.iwarp && world.chance(10)) {
            config.with(Flag.MANAGED_SEND);
        }
        if (type == QueuePairType.RC && world.chance(25)) {
            config.sharedReceiveQueue(sharedQueue(node));
        } else if (type == QueuePairType.RC && !world.iwarp && world.chance(15)) {
            config.with(Flag.MANAGED_RECEIVE);
        }
        return config;
    }

    private SharedReceiveQueue sharedQueue(Node node) {
        return sharedQueues.computeIfAbsent(node, key -> {
            SharedReceiveQueue srq = node.pd.createSharedReceiveQueue(Inbox.DEPTH, 2);
            sharedInboxes.put(node, node.add(new Inbox(world, node, srq)));
            return srq;
        });
    }

    private int firstPsn() {
        return world.chance(50) ? PSN_LIMIT - world.between(1, 60) : world.between(0, PSN_LIMIT - 1);
    }

    private QueuePairAttributes requester(int psn, int depth) {
        return new QueuePairAttributes()
                .sendPsn(psn)
                .timeout(world.between(10, 12))
                .initiatorDepth(depth);
    }

    private int rnrTimer() {
        return world.between(8, 14);
    }

    private void connectDirectly(Connection connection, QueuePairType type, Node a, Node b) {
        QueuePair ofA = a.pd.createQueuePair(config(type, a));
        QueuePair ofB = b.pd.createQueuePair(config(type, b));
        int[] psns = {firstPsn(), firstPsn()};
        int depth = world.between(1, 6);
        for (int side = 0; side < 2; side++) {
            QueuePairAttributes attributes = type == QueuePairType.UC
                    ? new QueuePairAttributes().sendPsn(psns[side])
                    : requester(psns[side], depth).responderResources(depth).minRnrTimer(rnrTimer());
            (side == 0 ? ofA : ofB).connect((side == 0 ? ofB : ofA).endpoint(), attributes.receivePsn(psns[1 - side]));
        }
        addBothWays(connection, a, ofA, b, ofB);
    }

    private boolean connectByManager(Connection connection, Node a, Node b) {
        Handshake handshake = new Handshake(world, whileWaiting, a, b);
        String failure = handshake.run(config(QueuePairType.RC, a), config(QueuePairType.RC, b));
        if (failure != null) {
            world.note("could not connect:", failure);
            Violation.require(
                    weather.mayBreakConnections(), "connecting ", a, " to ", b, " had no reason to fail: ", failure);
            handshake.close();
            return false;
        }
        for (QueuePair qp : List.of(handshake.active(), handshake.passive())) {
            if (!world.iwarp) {
                qp.modify(new QueuePairAttributes().minRnrTimer(rnrTimer()));
            }
        }
        connection.onClose = handshake::close;
        addBothWays(connection, a, handshake.active(), b, handshake.passive());
        return true;
    }

    private void addBothWays(Connection connection, Node a, QueuePair ofA, Node b, QueuePair ofB) {
        Flow there = addFlow(connection, a, ofA);
        Flow back = addFlow(connection, b, ofB);
        addLane(there, back);
        addLane(back, there);
    }

    private Flow addFlow(Connection connection, Node node, QueuePair qp) {
        qp.selectLso(Node.NUMBERED);
        connection.queuePairs.add(qp);
        Flow flow = new Flow(world, connection, node, qp);
        world.note("opened", flow);
        return flow;
    }

    private void addLane(Flow from, Flow to) {
        Inbox inbox = to.qp.config().sharedReceiveQueue() == null ? null : sharedInboxes.get(to.node);
        if (inbox == null) {
            inbox = to.node.add(new Inbox(world, to.node, to.qp));
            from.connection.ownInboxes.add(inbox);
        }
        if (from.qp.type() == QueuePairType.UC) {
            to.node.route(to.qp, 0, new LossyLane(world, from, inbox, work -> {}));
            return;
        }
        ReliableLane lane = new ReliableLane(world, from, inbox, work -> {});
        lane.window = new Window(lane.region);
        to.window = lane.window;
        to.node.route(to.qp, 0, lane);
    }

    private void connectXrc(Connection connection, Node a, Node b) {
        XrcDomain domain = xrcDomains.computeIfAbsent(b, node -> node.device.createXrcDomain());
        QueuePair sender = a.pd.createQueuePair(config(QueuePairType.XRC_SEND, a));
        QueuePair receiver = domain.createReceiveQueuePair();
        int psn = firstPsn();
        int depth = world.between(1, 6);
        sender.connect(receiver.endpoint(), requester(psn, depth));
        receiver.connect(
                sender.endpoint(),
                new QueuePairAttributes().responderResources(depth).minRnrTimer(rnrTimer()));
        connection.queuePairs.add(receiver);
        Flow flow = addFlow(connection, a, sender);
        for (XrcQueue queue : xrcQueues.computeIfAbsent(b, node -> List.of(xrcQueue(b, domain), xrcQueue(b, domain)))) {
            b.route(
                    receiver,
                    queue.number,
                    new ReliableLane(world, flow, queue.inbox, work -> work.remoteSrq(queue.number)));
        }
    }

    private XrcQueue xrcQueue(Node node, XrcDomain domain) {
        SharedReceiveQueue srq = node.pd.createSharedReceiveQueue(Inbox.DEPTH, 2, domain, node.cq);
        return new XrcQueue(srq.number(), node.add(new Inbox(world, node, srq)));
    }

    /** Adds a UD queue pair or a DC initiator that sends to every node. */
    private void addUnconnected(Connection connection, QueuePairType type, Node node) {
        boolean datagram = type == QueuePairType.UD;
        QueuePair qp = node.pd.createQueuePair(config(type, node));
        // Receivers tell senders apart by number alone.
        while (!senderNumbers.add(qp.number())) {
            qp.close();
            qp = node.pd.createQueuePair(config(type, node));
        }
        qp.activate(datagram ? new QueuePairAttributes() : requester(firstPsn(), world.between(1, 6)));
        Flow flow = addFlow(connection, node, qp);
        for (Node other : world.nodes) {
            Receiver listener = datagram
                    ? datagramListeners.computeIfAbsent(other, this::listen)
                    : targets.computeIfAbsent(other, this::serve);
            AddressHandle way =
                    node.pd.createAddressHandle(listener.qp.endpoint().addressVector());
            int number = listener.qp.number();
            long key = listener.qp.config().accessKey();
            other.route(
                    listener.qp,
                    qp.number(),
                    datagram
                            ? new LossyLane(world, flow, listener.inbox, work -> work.to(way, number, QUEUE_KEY))
                            : new ReliableLane(world, flow, listener.inbox, work -> work.toTarget(way, number, key)));
        }
    }

    private Receiver listen(Node node) {
        QueuePair qp = node.pd.createQueuePair(QueuePairConfig.datagram(node.cq)
                .maxSendRequests(0)
                .maxReceiveRequests(Inbox.DEPTH)
                .maxReceiveSges(2));
        qp.activate(new QueuePairAttributes().queueKey(QUEUE_KEY));
        return new Receiver(qp, node.add(new Inbox(world, node, qp)));
    }

    private Receiver serve(Node node) {
        QueuePair qp = node.pd.createQueuePair(QueuePairConfig.dcTarget(node.cq, sharedQueue(node), world.anyLong()));
        qp.activate(new QueuePairAttributes().minRnrTimer(rnrTimer()));
        return new Receiver(qp, Objects.requireNonNull(sharedInboxes.get(node)));
    }
}
