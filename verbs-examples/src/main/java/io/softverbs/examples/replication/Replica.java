package io.softverbs.examples.replication;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One node, as four threads of blocking code: one ticks, one accepts connections, and a {@link PeerLink} works on each
 * of the two peers. Its shared region holds its status, and then an inbox for each node.
 */
public final class Replica {
    static final Duration TICK = Duration.ofMillis(10);

    final Consensus consensus;
    final Platform platform;
    final ProtectionDomain pd;

    private final MemoryRegion shared;
    private volatile boolean stopped;

    /** Registers the node's memory. */
    public Replica(Device device, Consensus consensus, Platform platform) {
        this.consensus = consensus;
        this.platform = platform;
        pd = device.allocateProtectionDomain();
        shared = pd.register(
                ByteBuffer.allocateDirect(inboxOf(Consensus.NODES)),
                Access.LOCAL_WRITE,
                Access.REMOTE_READ,
                Access.REMOTE_WRITE);
        shared.setName("status and inboxes of node " + consensus.id);
    }

    static int inboxOf(int node) {
        return Status.BYTES + node * Batch.BYTES;
    }

    /** Starts the threads. The list has the address of each node's listener. */
    public void start(Listener listener, List<ServiceAddress> cluster) {
        spawn("ticker", this::tick);
        spawn("acceptor", () -> accept(listener));
        for (int peer = 0; peer < Consensus.NODES; peer++) {
            if (peer != consensus.id) {
                spawn("link to " + peer, new PeerLink(this, peer, cluster.get(peer))::run);
            }
        }
    }

    private void spawn(String role, Platform.Work work) {
        platform.spawn("node " + consensus.id + " " + role, () -> {
            try {
                work.run();
            } catch (VerbsException e) {
                if (!stopped) {
                    throw e;
                }
            }
        });
    }

    boolean isStopped() {
        return stopped;
    }

    /** Makes the threads end. Closing the device ends the waits that they are in. */
    public void stop() {
        stopped = true;
    }

    private void tick() throws InterruptedException {
        byte[] inbox = new byte[Batch.BYTES];
        while (!stopped) {
            for (int peer = 0; peer < Consensus.NODES; peer++) {
                if (peer != consensus.id) {
                    shared.get(inboxOf(peer), inbox);
                    consensus.onInbox(peer, inbox);
                }
            }
            shared.put(0, consensus.tick().encode());
            platform.sleep(TICK);
        }
    }

    /** Gives each peer the key to the shared region. A peer's new connection replaces its old one. */
    @SuppressWarnings("FutureReturnValueIgnored") // a peer whose connection fails asks again
    private void accept(Listener listener) throws InterruptedException {
        CompletionQueue unused = pd.device().createCompletionQueue(1);
        Map<Integer, Connection> accepted = new HashMap<>();
        while (!stopped) {
            Connection connection = listener.awaitRequest();
            int peer = connection.remoteParameters().privateData()[0];
            Connection old = accepted.put(peer, connection);
            if (old != null) {
                old.close();
            }
            try {
                connection
                        .createQueuePair(pd, smallQueues(unused))
                        .setName("node " + consensus.id + " serving node " + peer);
                connection.acceptAsync(new ConnectionParameters()
                        .privateData(shared.remoteBuffer().toBytes()));
            } catch (VerbsException e) {
                // The peer has given up already.
                connection.close();
            }
        }
    }

    static QueuePairConfig smallQueues(CompletionQueue cq) {
        return QueuePairConfig.reliable(cq).maxSendRequests(1).maxReceiveRequests(1);
    }
}
