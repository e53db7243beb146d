package io.softverbs.examples.replication;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A replica's thread for one peer. At each tick it READs the peer's status, and WRITEs the entries that the peer lacks. */
final class PeerLink {
    private final Replica replica;
    private final Consensus consensus;
    private final int peer;
    private final ServiceAddress address;

    /** The peer's status as last read, and then the batch that is being written. */
    private final MemoryRegion buffers;

    PeerLink(Replica replica, int peer, ServiceAddress address) {
        this.replica = replica;
        this.peer = peer;
        this.address = address;
        consensus = replica.consensus;
        buffers = replica.pd.register(ByteBuffer.allocateDirect(Status.BYTES + Batch.BYTES), Access.LOCAL_WRITE);
        buffers.setName("buffers of node " + consensus.id + " for node " + peer);
    }

    void run() throws InterruptedException {
        while (!replica.isStopped()) {
            try (CompletionQueue cq = replica.pd.device().createCompletionQueue(4);
                    Connection connection = Connection.create(replica.pd.device())) {
                QueuePair qp = connection.createQueuePair(replica.pd, Replica.smallQueues(cq));
                qp.setName("node " + consensus.id + " to node " + peer);
                if (connect(connection)) {
                    byte[] offer = connection.remoteParameters().privateData();
                    serve(qp, cq, RemoteBuffer.fromBytes(Arrays.copyOf(offer, RemoteBuffer.BYTES)));
                }
            }
            replica.platform.sleep(Replica.TICK);
        }
    }

    private boolean connect(Connection connection) throws InterruptedException {
        try {
            connection.connect(
                    address,
                    new ConnectionParameters()
                            .privateData(new byte[] {(byte) consensus.id})
                            .timeout(replica.platform.patience()));
            return true;
        } catch (VerbsException e) {
            // The peer is down, or cut off.
            return false;
        }
    }

    /** Returns when the connection has failed. */
    private void serve(QueuePair qp, CompletionQueue cq, RemoteBuffer remote) throws InterruptedException {
        byte[] status = new byte[Status.BYTES];
        SendRequest read = new SendRequest().read(remote, 0).sge(buffers, 0, Status.BYTES);
        SendRequest write =
                new SendRequest().write(remote, Replica.inboxOf(consensus.id)).sge(buffers, Status.BYTES, Batch.BYTES);
        while (!replica.isStopped() && completes(qp, cq, read)) {
            buffers.get(0, status);
            Batch batch = Checksum.holds(status) ? consensus.onStatus(peer, Status.decode(status)) : null;
            if (batch != null) {
                buffers.put(Status.BYTES, batch.encode());
                if (!completes(qp, cq, write)) {
                    return;
                }
                consensus.onWritten(peer, batch);
            }
            replica.platform.sleep(Replica.TICK);
        }
    }

    private boolean completes(QueuePair qp, CompletionQueue cq, SendRequest request) throws InterruptedException {
        qp.postSend(request.signaled());
        WorkCompletion completion = cq.awaitCompletion(replica.platform.patience());
        if (completion == null) {
            // The peer is too slow. Flushing the request gives its buffer back.
            qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
            cq.awaitCompletion(replica.platform.patience());
        }
        return completion != null && completion.isSuccess();
    }
}
