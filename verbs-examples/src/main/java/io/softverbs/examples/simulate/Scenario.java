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

    private final World world;
    private final Weather weather;
    private final Workload workload;
    private final Connector connector;
    private final List<Connection> open = new ArrayList<>();
    private final List<Lane> lanes = new ArrayList<>();

    Scenario(World world, List<Arena> arenas) {
        this.world = world;
        weather = new Weather(world);
        workload = new Workload(world);
        connector = new Connector(world, weather, () -> {
            weather.onLongWait();
            serve();
        });
        Profile profile = Profile.DEFAULT.withLimit(Limit.MAX_DC_CONNECTIONS, world.between(1, 4));
        DeviceOptions options = world.iwarp
                ? DeviceOptions.iwarp(InetAddress.getLoopbackAddress())
                        .rfc7306(world.chance(70))
                        .crc(weather.corruptsStreams || world.chance(30))
                : DeviceOptions.loop()
                        .profile(profile)
                        .mtu(world.chance(75) ? Mtu.MTU_256 : world.anyOf(List.of(Mtu.values())));
        for (Arena arena : arenas.subList(0, world.between(2, MAX_NODES))) {
            world.nodes.add(new Node(world, world.simulation.open(options), arena));
        }
    }

    void run() {
        for (int left = world.chance(3) ? MAX_CONNECTIONS : world.between(1, 6); left > 0; left--) {
            connect();
        }
        weather.change();
        for (int left = world.between(30, 150);
                left > 0 && world.nodes.stream().noneMatch(node -> node.arena.isHalfFull());
                left--) {
            step();
        }
        weather.heal();
        drain();
        world.simulation.advance(LONGEST_SILENCE);
        weather.calm();
        proveHealed();
        audit();
    }

    private void connect() {
        Connection connection = open.size() < MAX_CONNECTIONS ? connector.connect() : null;
        if (connection != null) {
            open.add(connection);
            connection.flows.forEach(flow -> lanes.addAll(flow.lanes));
        }
    }

    private void step() {
        int action = world.between(0, 99);
        if (action < 45) {
            withConnection(this::postSome);
        } else if (action < 80) {
            world.simulation.advance(weather.pause());
            world.nodes.forEach(Node::poll);
            closeRetired();
        } else if (action < 88) {
            supply(world.between(1, Inbox.DEPTH));
        } else if (action < 91) {
            weather.change();
        } else if (action < 95) {
            weather.replay();
        } else if (action < 98) {
            connect();
        } else {
            withConnection(this::end);
        }
    }

    private void withConnection(Consumer<Connection> action) {
        Connection connection = open.isEmpty() ? null : world.anyOf(open);
        if (connection != null && !connection.isRetiring()) {
            action.accept(connection);
        }
    }

    private void postSome(Connection connection) {
        Flow flow = world.anyOf(connection.flows);
        for (int left = world.between(1, 5); left > 0 && flow.room() > 0; left--) {
            workload.postAny(flow);
        }
    }

    /** Ends a connection in order, or by force, or by a mistake. */
    private void end(Connection connection) {
        Flow flow = world.anyOf(connection.flows);
        if (world.chance(50) && flow.room() >= 2 && world.anyOf(flow.lanes) instanceof ReliableLane lane) {
            Mistakes.post(world, lane);
        } else if (world.chance(50)) {
            connection.abort();
        } else {
            connection.retire();
        }
    }

    /** Posts and enables up to that many receives on each queue, and enables as many managed sends. */
    private void supply(int count) {
        for (Node node : world.nodes) {
            for (Inbox inbox : node.inboxes) {
                inbox.refill(count);
                inbox.enable(count);
            }
        }
        open.forEach(connection -> connection.flows.forEach(flow -> flow.enable(count)));
    }

    /** Takes all completions and fills all queues, and returns whether anything had completed. */
    private boolean serve() {
        long active = world.nodes.stream().filter(Node::poll).count();
        supply(Integer.MAX_VALUE);
        return active > 0;
    }

    private void closeRetired() {
        for (Connection connection : List.copyOf(open)) {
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
            world.simulation.advance(pause);
            pause = serve() ? FIRST_PAUSE : pause.multipliedBy(2);
        }
        closeRetired();
        open.forEach(Connection::resume);
    }

    private String stuck() {
        return open.stream()
                .flatMap(connection -> connection.flows.stream())
                .filter(flow -> !flow.isIdle())
                .map(flow -> flow.qp.dump())
                .collect(Collectors.joining());
    }

    /** What has survived must work, and so must a new connection. */
    private void proveHealed() {
        world.note("healed");
        // A stream can have been reset behind the last answer.
        open.stream()
                .filter(connection ->
                        world.iwarp && connection.queuePairs.stream().anyMatch(qp -> qp.state() == QueuePairState.ERR))
                .forEach(Connection::doom);
        connect();
        List<Connection> survivors =
                open.stream().filter(connection -> !connection.isRetiring()).toList();
        // The probes go first and one by one, so that nothing else takes their receives.
        survivors.forEach(connection -> connection.flows.forEach(this::probeIfLossy));
        survivors.forEach(this::postSome);
        open.forEach(Connection::retire);
        drain();
    }

    private void probeIfLossy(Flow flow) {
        if (world.anyOf(flow.lanes) instanceof LossyLane lane) {
            world.nodes.forEach(Node::poll);
            lane.inbox.refill(Inbox.DEPTH);
            workload.postProbe(lane);
            flow.enable(1);
            world.simulation.advance(Duration.ofMillis(1));
            world.nodes.forEach(Node::poll);
            require(lane.isUpToDate(), lane, " lost a message on a faultless network");
        }
    }

    private void audit() {
        world.simulation.advance(LONGEST_SILENCE);
        world.nodes.forEach(Node::poll);
        lanes.forEach(Lane::audit);
        for (Node node : world.nodes) {
            node.audit();
            node.device.counters().forEach(world.coverage::add);
        }
    }
}
