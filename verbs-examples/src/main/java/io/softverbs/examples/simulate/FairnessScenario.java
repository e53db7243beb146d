package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A run on a faultless network, in which bulk transfers and dead queue pairs must hold up no other queue pair. */
final class FairnessScenario {

    private static final int MESSAGE_BYTES = 256 * 1024;
    private static final int MESSAGES = 256;
    private static final int MOST_DEAD = 40;

    // More than a full send queue, a full congestion window and a turn for each flow; far less than one flow.
    private static final long MOST_BYTES_AHEAD = 16 << 20;

    private static final Duration STEP = Duration.ofNanos(100_000);
    private static final Duration LONGEST_WAIT = Duration.ofMillis(100);

    /** Nothing looks at the bytes, so all devices and runs can share them. */
    private static final ByteBuffer MEMORY = ByteBuffer.allocateDirect(MESSAGE_BYTES);

    private final RunContext context;
    private final List<Host> hosts = new ArrayList<>();

    private record Host(Device device, ProtectionDomain pd, MemoryRegion memory) {}

    /** One direction of a connection. */
    private record Flow(QueuePair qp, CompletionQueue cq, Host from, Host to, QueuePair peer) {}

    FairnessScenario(RunContext context) {
        this.context = context;
        context.note("the faults are none: this run checks fairness");
        context.simulation.bandwidth(context.between(2, 40) * 1_000_000_000L);
        for (int left = context.between(2, Scenario.MAX_NODES); left > 0; left--) {
            Device device = context.simulation.open(context.iwarp ? "iwarp" : "roce");
            ProtectionDomain pd = device.allocateProtectionDomain();
            hosts.add(new Host(
                    device, pd, pd.register(MEMORY, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ)));
        }
    }

    void run() {
        List<Flow> bulk = connect(context.between(1, 4), true);
        List<Flow> dead = connect(!context.iwarp && context.chance(30) ? context.between(1, MOST_DEAD) : 0, false);
        Flow small = connect(1, false).get(0);
        for (Flow flow : dead) {
            flow.peer.close();
            post(flow, MESSAGE_BYTES, 1);
        }
        bulk.forEach(flow -> post(flow, MESSAGE_BYTES, MESSAGES));
        context.simulation.advance(Duration.ofNanos(context.between(0, 100_000)));

        post(small, Long.BYTES, 1);
        long bytesBefore = bytesPlaced();
        Duration deadline = context.simulation.now().plus(LONGEST_WAIT);
        List<Flow> waiting = new ArrayList<>(bulk);
        waiting.add(small);
        while (!waiting.isEmpty()) {
            context.simulation.advance(STEP);
            waiting.removeIf(this::hasCompletion);
            // Finding out that queue pairs are dead takes time, in which those towards other peers go on at full speed.
            long ahead = dead.isEmpty() ? bytesPlaced() - bytesBefore : 0;
            require(
                    waiting.isEmpty()
                            || (ahead < MOST_BYTES_AHEAD
                                    && context.simulation.now().compareTo(deadline) < 0),
                    "the first request of ",
                    waiting.isEmpty() ? "" : waiting.get(0).qp,
                    " still waits, at ",
                    context.simulation.now(),
                    " and ",
                    bytesPlaced(),
                    " bytes placed");
        }
        context.coverage.count("fairness_checks");
    }

    private List<Flow> connect(int count, boolean mayBeUnreliable) {
        List<Flow> flows = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            QueuePairType type =
                    mayBeUnreliable && !context.iwarp && context.chance(25) ? QueuePairType.UC : QueuePairType.RC;
            Host from = context.anyOf(hosts);
            Host to = context.anyOf(hosts);
            CompletionQueue cq = from.device.createCompletionQueue(MESSAGES);
            QueuePair qp = create(from, type, cq);
            QueuePair peer = create(to, type, to.device.createCompletionQueue(1));
            // It closes with the devices.
            LocalConnection.open(qp, peer);
            flows.add(new Flow(qp, cq, from, to, peer));
        }
        return flows;
    }

    private static QueuePair create(Host host, QueuePairType type, CompletionQueue cq) {
        return host.pd.createQueuePair(QueuePairConfig.of(type)
                .sendCq(cq)
                .receiveCq(cq)
                .maxSendRequests(MESSAGES)
                .maxReceiveRequests(1));
    }

    private void post(Flow flow, int length, int count) {
        MemoryRegion remote = flow.to.memory;
        boolean reads = flow.qp.type() == QueuePairType.RC && context.chance(40);
        SendRequest request = new SendRequest().sge(flow.from.memory, 0, length).signaled();
        if (reads) {
            request.read(remote.address(), remote.remoteKey());
        } else {
            request.write(remote.address(), remote.remoteKey());
        }
        context.note("post", count, reads ? "reads of" : "writes of", length, "bytes on", flow.qp);
        for (int i = 0; i < count; i++) {
            flow.qp.postSend(request);
        }
    }

    private boolean hasCompletion(Flow flow) {
        WorkCompletion[] one = WorkCompletion.array(1);
        if (flow.cq.poll(one) == 0) {
            return false;
        }
        context.note("polled", one[0]);
        require(one[0].isSuccess(), "a request failed on a faultless network: ", one[0]);
        return true;
    }

    private long bytesPlaced() {
        return hosts.stream()
                .mapToLong(host -> host.device.counters().getOrDefault("dma_write_bytes", 0L))
                .sum();
    }
}
