package io.softverbs.provider.ordering;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;

/** A device with a region that its peers may do anything to. Each of its queue pairs has a send CQ of its own. */
final class Node {
    final Device device;
    final ProtectionDomain pd;
    final CompletionQueue receives;
    final MemoryRegion memory;

    record Pair(QueuePair here, QueuePair there) {}

    Node(Device device) {
        this(device, 2048);
    }

    Node(Device device, int bytes) {
        this.device = device;
        pd = device.allocateProtectionDomain();
        receives = device.createCompletionQueue(16);
        memory = pd.register(
                ByteBuffer.allocateDirect(bytes),
                Access.LOCAL_WRITE,
                Access.REMOTE_READ,
                Access.REMOTE_WRITE,
                Access.REMOTE_ATOMIC,
                Access.WINDOW_BIND);
    }

    /** Returns the spec of a simulated device that has atomics and immediates. */
    static String spec(String transport, String ordering) {
        return transport + "?ordering=" + ordering + (transport.equals("iwarp") ? "&rfc7306=true" : "");
    }

    Pair connect(Node peer) {
        Pair pair = new Pair(createQueuePair(), peer.createQueuePair());
        LocalConnection.open(pair.here, pair.there);
        return pair;
    }

    private QueuePair createQueuePair() {
        return pd.createQueuePair(QueuePairConfig.reliable(device.createCompletionQueue(16))
                .receiveCq(receives)
                .maxSendRequests(16)
                .maxReceiveRequests(4)
                .maxInlineData(8));
    }

    static WorkCompletion await(CompletionQueue cq) throws InterruptedException {
        return Objects.requireNonNull(cq.awaitCompletion(Duration.ofSeconds(10)), "nothing completed")
                .orThrow();
    }

    /** Posts a request and waits for its completion. */
    static void complete(QueuePair qp, SendRequest request) throws InterruptedException {
        qp.postSend(request.signaled());
        await(qp.config().sendCq());
    }
}
