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

    private final RunContext context;
    private final FaultSchedule faults;
    private final Runnable whileWaiting;
    // What each node keeps for all its connections, from first use.
    private final Map<DeviceModel, ReceiveQueueModel> sharedReceiveQueues = new HashMap<>();
    private final Map<DeviceModel, SharedReceiveQueue> sharedQueues = new HashMap<>();
    private final Map<DeviceModel, XrcDomain> xrcDomains = new HashMap<>();
    private final Map<DeviceModel, List<XrcQueue>> xrcQueues = new HashMap<>();
    private final Map<DeviceModel, Receiver> targets = new HashMap<>();
    private final Map<DeviceModel, Receiver> datagramListeners = new HashMap<>();
    private final Set<Integer> senderNumbers = new HashSet<>();

    private record XrcQueue(int number, ReceiveQueueModel receiveQueue) {}

    private record Receiver(QueuePair qp, ReceiveQueueModel receiveQueue) {}

    Connector(RunContext context, FaultSchedule faults, Runnable whileWaiting) {
        this.whileWaiting = whileWaiting;
        this.context = context;
        this.faults = faults;
    }

    /** Returns a new connection, or null if the network kept the connection manager from making it. */
    @Nullable
    QueuePairGroup connect() {
        QueuePairGroup connection = new QueuePairGroup(context, faults);
        // Now and then both ends are on the same device.
        DeviceModel a = context.anyOf(context.nodes);
        DeviceModel b = context.anyOf(context.nodes);
        int kind = context.iwarp ? 0 : context.between(0, 9);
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

    private QueuePairConfig config(QueuePairType type, DeviceModel node) {
        QueuePairConfig config = QueuePairConfig.of(type)
                .sendCq(node.cq)
                .receiveCq(node.cq)
                .maxSendRequests(context.between(2, 16))
                .maxSendSges(RequestGenerator.MAX_PIECES)
                .maxInlineData(context.between(0, 200))
                .maxLsoHeader(RequestGenerator.MAX_HEADER)
                .maxReceiveRequests(ReceiveQueueModel.DEPTH)
                .maxReceiveSges(2)
                .with(Flag.CROSS_CHANNEL);
        // The queue pair that gives the enables is of type UD, which iWARP lacks.
        if (!context.iwarp && context.chance(10)) {
            config.with(Flag.MANAGED_SEND);
        }
        if (type == QueuePairType.RC && context.chance(25)) {
            config.sharedReceiveQueue(sharedQueue(node));
        } else if (type == QueuePairType.RC && !context.iwarp && context.chance(15)) {
            config.with(Flag.MANAGED_RECEIVE);
        }
        return config;
    }

    private SharedReceiveQueue sharedQueue(DeviceModel node) {
        return sharedQueues.computeIfAbsent(node, key -> {
            SharedReceiveQueue srq = node.pd.createSharedReceiveQueue(ReceiveQueueModel.DEPTH, 2);
            sharedReceiveQueues.put(node, node.add(new ReceiveQueueModel(context, node, srq)));
            return srq;
        });
    }

    private int firstPsn() {
        return context.chance(50) ? PSN_LIMIT - context.between(1, 60) : context.between(0, PSN_LIMIT - 1);
    }

    private QueuePairAttributes requester(int psn, int depth) {
        return new QueuePairAttributes()
                .sendPsn(psn)
                .timeout(context.between(10, 12))
                .initiatorDepth(depth);
    }

    private int rnrTimer() {
        return context.between(8, 14);
    }

    private void connectDirectly(QueuePairGroup connection, QueuePairType type, DeviceModel a, DeviceModel b) {
        QueuePair ofA = a.pd.createQueuePair(config(type, a));
        QueuePair ofB = b.pd.createQueuePair(config(type, b));
        int[] psns = {firstPsn(), firstPsn()};
        int depth = context.between(1, 6);
        for (int side = 0; side < 2; side++) {
            QueuePairAttributes attributes = type == QueuePairType.UC
                    ? new QueuePairAttributes().sendPsn(psns[side])
                    : requester(psns[side], depth).responderResources(depth).minRnrTimer(rnrTimer());
            (side == 0 ? ofA : ofB).connect((side == 0 ? ofB : ofA).endpoint(), attributes.receivePsn(psns[1 - side]));
        }
        addBothWays(connection, a, ofA, b, ofB);
    }

    private boolean connectByManager(QueuePairGroup connection, DeviceModel a, DeviceModel b) {
        CmConnector handshake = new CmConnector(context, whileWaiting, a, b);
        String failure = handshake.run(config(QueuePairType.RC, a), config(QueuePairType.RC, b));
        if (failure != null) {
            context.note("could not connect:", failure);
            Violation.require(
                    faults.mayBreakConnections(), "connecting ", a, " to ", b, " had no reason to fail: ", failure);
            handshake.close();
            return false;
        }
        for (QueuePair qp : List.of(handshake.active(), handshake.passive())) {
            if (!context.iwarp) {
                qp.modify(new QueuePairAttributes().minRnrTimer(rnrTimer()));
            }
        }
        connection.onClose = handshake::close;
        addBothWays(connection, a, handshake.active(), b, handshake.passive());
        return true;
    }

    private void addBothWays(QueuePairGroup connection, DeviceModel a, QueuePair ofA, DeviceModel b, QueuePair ofB) {
        SendQueueModel there = addSendQueue(connection, a, ofA);
        SendQueueModel back = addSendQueue(connection, b, ofB);
        addDelivery(there, back);
        addDelivery(back, there);
    }

    private SendQueueModel addSendQueue(QueuePairGroup connection, DeviceModel node, QueuePair qp) {
        qp.selectLso(DeviceModel.NUMBERED);
        connection.queuePairs.add(qp);
        SendQueueModel sendQueue = new SendQueueModel(context, connection, node, qp);
        context.note("opened", sendQueue);
        return sendQueue;
    }

    private void addDelivery(SendQueueModel from, SendQueueModel to) {
        ReceiveQueueModel receiveQueue =
                to.qp.config().sharedReceiveQueue() == null ? null : sharedReceiveQueues.get(to.node);
        if (receiveQueue == null) {
            receiveQueue = to.node.add(new ReceiveQueueModel(context, to.node, to.qp));
            from.connection.ownReceiveQueues.add(receiveQueue);
        }
        if (from.qp.type() == QueuePairType.UC) {
            to.node.route(to.qp, 0, new LossyDelivery(context, from, receiveQueue, work -> {}));
            return;
        }
        ReliableDelivery delivery = new ReliableDelivery(context, from, receiveQueue, work -> {});
        delivery.window = new WindowModel(delivery.region);
        to.window = delivery.window;
        to.node.route(to.qp, 0, delivery);
    }

    private void connectXrc(QueuePairGroup connection, DeviceModel a, DeviceModel b) {
        XrcDomain domain = xrcDomains.computeIfAbsent(b, node -> node.device.createXrcDomain());
        QueuePair sender = a.pd.createQueuePair(config(QueuePairType.XRC_SEND, a));
        QueuePair receiver = domain.createReceiveQueuePair();
        int psn = firstPsn();
        int depth = context.between(1, 6);
        sender.connect(receiver.endpoint(), requester(psn, depth));
        receiver.connect(
                sender.endpoint(),
                new QueuePairAttributes().responderResources(depth).minRnrTimer(rnrTimer()));
        connection.queuePairs.add(receiver);
        SendQueueModel sendQueue = addSendQueue(connection, a, sender);
        for (XrcQueue queue : xrcQueues.computeIfAbsent(b, node -> List.of(xrcQueue(b, domain), xrcQueue(b, domain)))) {
            b.route(
                    receiver,
                    queue.number,
                    new ReliableDelivery(context, sendQueue, queue.receiveQueue, work -> work.remoteSrq(queue.number)));
        }
    }

    private XrcQueue xrcQueue(DeviceModel node, XrcDomain domain) {
        SharedReceiveQueue srq = node.pd.createSharedReceiveQueue(ReceiveQueueModel.DEPTH, 2, domain, node.cq);
        return new XrcQueue(srq.number(), node.add(new ReceiveQueueModel(context, node, srq)));
    }

    /** Adds a UD queue pair or a DC initiator that sends to every node. */
    private void addUnconnected(QueuePairGroup connection, QueuePairType type, DeviceModel node) {
        boolean datagram = type == QueuePairType.UD;
        QueuePair qp = node.pd.createQueuePair(config(type, node));
        // Receivers tell senders apart by number alone.
        while (!senderNumbers.add(qp.number())) {
            qp.close();
            qp = node.pd.createQueuePair(config(type, node));
        }
        qp.activate(datagram ? new QueuePairAttributes() : requester(firstPsn(), context.between(1, 6)));
        SendQueueModel sendQueue = addSendQueue(connection, node, qp);
        for (DeviceModel other : context.nodes) {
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
                            ? new LossyDelivery(
                                    context, sendQueue, listener.receiveQueue, work -> work.to(way, number, QUEUE_KEY))
                            : new ReliableDelivery(
                                    context,
                                    sendQueue,
                                    listener.receiveQueue,
                                    work -> work.toTarget(way, number, key)));
        }
    }

    private Receiver listen(DeviceModel node) {
        QueuePair qp = node.pd.createQueuePair(QueuePairConfig.datagram(node.cq)
                .maxSendRequests(0)
                .maxReceiveRequests(ReceiveQueueModel.DEPTH)
                .maxReceiveSges(2));
        qp.activate(new QueuePairAttributes().queueKey(QUEUE_KEY));
        return new Receiver(qp, node.add(new ReceiveQueueModel(context, node, qp)));
    }

    private Receiver serve(DeviceModel node) {
        QueuePair qp = node.pd.createQueuePair(QueuePairConfig.dcTarget(node.cq, sharedQueue(node), context.anyLong()));
        qp.activate(new QueuePairAttributes().minRnrTimer(rnrTimer()));
        return new Receiver(qp, Objects.requireNonNull(sharedReceiveQueues.get(node)));
    }
}
