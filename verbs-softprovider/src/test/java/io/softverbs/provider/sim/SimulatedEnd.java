package io.softverbs.provider.sim;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Random;

/** A queue pair with its own completion queue and memory, for tests that open their own devices. */
public final class SimulatedEnd {
    public static final int BYTES = 256 * 1024;

    public final Device device;
    public final CompletionQueue cq;
    public final QueuePair qp;
    public final MemoryRegion memory;

    public SimulatedEnd(Device device) {
        this.device = device;
        ProtectionDomain pd = device.allocateProtectionDomain();
        cq = device.createCompletionQueue(256);
        qp = pd.createQueuePair(QueuePairConfig.reliable(cq));
        memory = pd.register(ByteBuffer.allocate(BYTES), Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
    }

    public void connect(SimulatedEnd peer) throws InterruptedException {
        if (device.transport() != TransportType.IWARP) {
            qp.connect(peer.qp.endpoint());
            peer.qp.connect(qp.endpoint());
            return;
        }
        EventChannel active = EventChannel.create(device);
        EventChannel passive = EventChannel.create(peer.device);
        ConnectionId listener = passive.createId();
        listener.listen(1);
        ConnectionId id = active.createId();
        id.resolveAddress(listener.localAddress());
        active.awaitEvent();
        id.resolveRoute();
        active.awaitEvent();
        id.connect(new ConnectionParameters().queuePairNumber(qp.number()));
        passive.awaitEvent().id().accept(new ConnectionParameters().queuePairNumber(peer.qp.number()));
        assertEquals(ConnectionEvent.Type.ESTABLISHED, active.awaitEvent().type());
        assertEquals(ConnectionEvent.Type.ESTABLISHED, passive.awaitEvent().type());
    }

    public void write(SimulatedEnd peer, int length) {
        qp.postSend(new SendRequest()
                .write(peer.memory.address(), peer.memory.remoteKey())
                .sge(memory, 0, length)
                .signaled());
    }

    /** Writes random bytes to the peer, and asserts that they arrive. */
    public void transfer(SimulatedEnd peer, int length) throws InterruptedException {
        byte[] data = new byte[length];
        new Random(memory.getLong(0)).nextBytes(data);
        memory.put(0, data);
        write(peer, length);
        WorkCompletion completion = next();
        assertTrue(completion.isSuccess(), completion::toString);
        if (device.transport() == TransportType.IWARP) {
            // A write completes when TCP takes it; a read behind it shows that it has arrived.
            qp.postSend(new SendRequest().read(0, 0).signaled());
            assertTrue(next().isSuccess());
        }
        byte[] arrived = new byte[length];
        peer.memory.get(0, arrived);
        assertArrayEquals(data, arrived);
    }

    public WorkCompletion next() throws InterruptedException {
        WorkCompletion[] batch = WorkCompletion.array(1);
        assertEquals(1, cq.poll(batch, Duration.ofSeconds(30)), "completions");
        return batch[0];
    }

    public long counter(String name) {
        return device.counters().get(name);
    }
}
