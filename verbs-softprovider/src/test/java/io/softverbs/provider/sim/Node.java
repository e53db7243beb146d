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
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Random;

/** A queue pair with its own completion queue and memory, for tests that open their own devices. */
public final class Node {
    public static final int BYTES = 256 * 1024;

    public final Device device;
    public final CompletionQueue cq;
    public final QueuePair qp;
    public final MemoryRegion memory;

    public Node(Device device) {
        this(device, QueuePairType.RC);
    }

    public Node(Device device, QueuePairType type) {
        this.device = device;
        ProtectionDomain pd = device.allocateProtectionDomain();
        cq = device.createCompletionQueue(256);
        qp = pd.createQueuePair(QueuePairConfig.of(type).sendCq(cq).receiveCq(cq));
        memory = pd.register(ByteBuffer.allocate(BYTES), Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
    }

    public void connect(Node peer) {
        qp.connect(peer.qp.endpoint());
        peer.qp.connect(qp.endpoint());
    }

    public void write(Node peer, int length) {
        qp.postSend(new SendRequest()
                .write(peer.memory.address(), peer.memory.remoteKey())
                .sge(memory, 0, length)
                .signaled());
    }

    /** Writes random bytes to the peer, and asserts that they arrive. */
    public void transfer(Node peer, int length) throws InterruptedException {
        byte[] data = new byte[length];
        new Random(memory.getLong(0)).nextBytes(data);
        memory.put(0, data);
        write(peer, length);
        WorkCompletion completion = next();
        assertTrue(completion.isSuccess(), completion::toString);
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
