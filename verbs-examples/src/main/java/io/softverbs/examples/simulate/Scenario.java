package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairState;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Profile;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** One run: random work under faults, then healing, more work that must succeed, and the audit. */
final class Scenario {
    static final int MAX_NODES = 3;

    private static final int MAX_CONNECTIONS = 32;
    private static final Duration FIRST_PAUSE = Duration.ofNanos(50_000);
    // Longer than all retries, and than the lease of a DC connection.
    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(30);

    private final RunContext context;
    private final FaultSchedule faults;
    private final RequestGenerator workload;
    private final Connector connector;
    private final List<QueuePairGroup> open = new ArrayList<>();
    private final List<DeliveryModel> deliveries = new ArrayList<>();

    Scenario(RunContext context, List<GuardedMemory> arenas) {
        this.context = context;
        faults = new FaultSchedule(context);
        workload = new RequestGenerator(context);
        connector = new Connector(context, faults, () -> {
            faults.onLongWait();
            serve();
        });
        Profile profile = Profile.DEFAULT.withLimit(Limit.MAX_DC_CONNECTIONS, context.between(1, 4));
        DeviceOptions options = context.iwarp
                ? DeviceOptions.iwarp(InetAddress.getLoopbackAddress())
                        .rfc7306(context.chance(70))
                        .crc(faults.corruptsStreams || context.chance(30))
                : DeviceOptions.loop()
                        .profile(profile)
                        .mtu(context.chance(75) ? Mtu.MTU_256 : context.anyOf(List.of(Mtu.values())));
        options.ordering(context.ordering);
        context.note("ordering", context.ordering);
        context.coverage.count(context.ordering.name());
        for (GuardedMemory memory : arenas.subList(0, context.between(2, MAX_NODES))) {
            context.nodes.add(new DeviceModel(context, context.simulation.open(options), memory));
        }
    }

    void run() {
        for (int left = context.chance(3) ? MAX_CONNECTIONS : context.between(1, 6); left > 0; left--) {
            connect();
        }
        faults.change();
        for (int left = context.between(30, 150);
                left > 0 && context.nodes.stream().noneMatch(node -> node.memory.isHalfFull());
                left--) {
            step();
        }
        faults.heal();
        drain();
        context.simulation.advance(LONGEST_SILENCE);
        faults.calm();
        proveHealed();
        audit();
    }

    private void connect() {
        QueuePairGroup connection = open.size() < MAX_CONNECTIONS ? connector.connect() : null;
        if (connection != null) {
            open.add(connection);
            connection.sendQueues.forEach(sendQueue -> deliveries.addAll(sendQueue.deliveries));
        }
    }

    private void step() {
        int action = context.between(0, 99);
        if (action < 45) {
            withConnection(this::postSome);
        } else if (action < 80) {
            context.simulation.advance(faults.pause());
            context.nodes.forEach(DeviceModel::poll);
            closeRetired();
        } else if (action < 88) {
            supply(context.between(1, ReceiveQueueModel.DEPTH));
        } else if (action < 91) {
            faults.change();
        } else if (action < 95) {
            faults.replay();
        } else if (action < 98) {
            connect();
        } else {
            withConnection(this::end);
        }
    }

    private void withConnection(Consumer<QueuePairGroup> action) {
        QueuePairGroup connection = open.isEmpty() ? null : context.anyOf(open);
        if (connection != null && !connection.isRetiring()) {
            action.accept(connection);
        }
    }

    private void postSome(QueuePairGroup connection) {
        SendQueueModel sendQueue = context.anyOf(connection.sendQueues);
        for (int left = context.between(1, 5); left > 0 && sendQueue.room() > 0; left--) {
            workload.postAny(sendQueue);
        }
    }

    /** Ends a connection in order, or by force, or by a mistake. */
    private void end(QueuePairGroup connection) {
        SendQueueModel sendQueue = context.anyOf(connection.sendQueues);
        if (context.chance(50)
                && sendQueue.room() >= 2
                && context.anyOf(sendQueue.deliveries) instanceof ReliableDelivery delivery) {
            Mistakes.post(context, delivery);
        } else if (context.chance(50)) {
            connection.abort();
        } else {
            connection.retire();
        }
    }

    /** Posts and enables up to that many receives on each queue, and enables as many managed sends. */
    private void supply(int count) {
        for (DeviceModel node : context.nodes) {
            for (ReceiveQueueModel receiveQueue : node.receiveQueues) {
                receiveQueue.refill(count);
                receiveQueue.enable(count);
            }
        }
        open.forEach(connection -> connection.sendQueues.forEach(sendQueue -> sendQueue.enable(count)));
    }

    /** Takes all completions and fills all queues, and returns whether anything had completed. */
    private boolean serve() {
        long active = context.nodes.stream().filter(DeviceModel::poll).count();
        supply(Integer.MAX_VALUE);
        return active > 0;
    }

    private void closeRetired() {
        for (QueuePairGroup connection : List.copyOf(open)) {
            if (connection.isRetiring() && connection.drain(workload)) {
                connection.close();
                open.remove(connection);
            }
        }
    }

    /** Keeps every queue supplied until all work has ended. */
    private void drain() {
        Duration pause = FIRST_PAUSE;
        while (open.stream().filter(connection -> !connection.drain(workload)).count() > 0) {
            if (pause.compareTo(LONGEST_SILENCE) > 0) {
                throw new Violation("the work never ended:\n" + stuck());
            }
            context.simulation.advance(pause);
            pause = serve() ? FIRST_PAUSE : pause.multipliedBy(2);
        }
        closeRetired();
        open.forEach(QueuePairGroup::resume);
    }

    private String stuck() {
        return open.stream()
                .flatMap(connection -> connection.sendQueues.stream())
                .filter(sendQueue -> !sendQueue.isIdle())
                .map(sendQueue -> sendQueue.qp.dump())
                .collect(Collectors.joining());
    }

    /** What has survived must work, and so must a new connection. */
    private void proveHealed() {
        context.note("healed");
        // A stream can have been reset behind the last answer.
        open.stream()
                .filter(connection -> context.iwarp
                        && connection.queuePairs.stream().anyMatch(qp -> qp.state() == QueuePairState.ERR))
                .forEach(QueuePairGroup::doom);
        connect();
        List<QueuePairGroup> survivors =
                open.stream().filter(connection -> !connection.isRetiring()).toList();
        // The probes go first and one by one, so that nothing else takes their receives.
        survivors.forEach(connection -> connection.sendQueues.forEach(this::probeIfLossy));
        survivors.forEach(this::postSome);
        open.forEach(QueuePairGroup::retire);
        drain();
    }

    private void probeIfLossy(SendQueueModel sendQueue) {
        if (context.anyOf(sendQueue.deliveries) instanceof LossyDelivery delivery) {
            context.nodes.forEach(DeviceModel::poll);
            delivery.receiveQueue.refill(ReceiveQueueModel.DEPTH);
            workload.postProbe(delivery);
            sendQueue.enable(1);
            // Long enough for a late fetch and a late placement, of ten round trips each.
            context.simulation.advance(Duration.ofMillis(4));
            context.nodes.forEach(DeviceModel::poll);
            require(delivery.isUpToDate(), delivery, " lost a message on a faultless network");
        }
    }

    private void audit() {
        context.simulation.advance(LONGEST_SILENCE);
        context.nodes.forEach(DeviceModel::poll);
        deliveries.forEach(DeliveryModel::audit);
        for (DeviceModel node : context.nodes) {
            node.audit();
            node.device.counters().forEach(context.coverage::add);
        }
    }
}
