package io.softverbs.junit;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Consumer;

/** One side of a {@link ConnectedPair}: a queue pair and all that it needs. The test need not close any of it. */
public final class Side {
    private static final int MEMORY_BYTES = 64 * 1024;

    private final Device device;
    private final Set<Object> provided;
    private final ProtectionDomain domain;
    private final CompletionQueue sendCq;
    private final CompletionQueue receiveCq;
    private final QueuePair queuePair;
    private final MemoryRegion memory;

    Side(Device device, Consumer<QueuePairConfig> configure, Set<Object> provided) {
        this.device = device;
        this.provided = provided;
        domain = provide(device.allocateProtectionDomain());
        int requests = Math.min(128, device.limit(Limit.MAX_QP_WR));
        int entries = Math.min(4, device.limit(Limit.MAX_SGE));
        QueuePairConfig config = QueuePairConfig.of(QueuePairType.RC)
                .maxSendRequests(requests)
                .maxReceiveRequests(requests)
                .maxSendSges(entries)
                .maxReceiveSges(entries)
                .maxInlineData(Math.min(64, device.limit(Limit.MAX_INLINE_DATA)));
        configure.accept(config);
        sendCq = queueFor(config.maxSendRequests());
        receiveCq = queueFor(config.maxReceiveRequests());
        queuePair = provide(domain.createQueuePair(config.sendCq(sendCq).receiveCq(receiveCq)));
        memory = register(MEMORY_BYTES);
    }

    private <T> T provide(T object) {
        provided.add(object);
        return object;
    }

    /** With room to spare, since a queue pair may be granted more than it asks for. */
    private CompletionQueue queueFor(int requests) {
        long capacity = Math.min(device.limit(Limit.MAX_CQE), Math.max(16, 2L * requests));
        return provide(device.createCompletionQueue((int) capacity));
    }

    /** Returns the device. */
    public Device device() {
        return device;
    }

    /** Returns the domain of the queue pair and of {@link #memory}. */
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    /** Returns the queue pair. */
    public QueuePair queuePair() {
        return queuePair;
    }

    /** Returns where its sends, writes, reads and atomics complete. */
    public CompletionQueue sendCq() {
        return sendCq;
    }

    /** Returns where its receives complete. */
    public CompletionQueue receiveCq() {
        return receiveCq;
    }

    /** Returns a region of 64 KiB, made as by {@link #register}. */
    public MemoryRegion memory() {
        return memory;
    }

    /** Registers zeroed direct memory that both sides may read and write, and use for atomics where there are any. */
    public MemoryRegion register(int bytes) {
        Set<Access> access = EnumSet.of(Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE);
        if (device.supports(Capability.ATOMICS)) {
            access.add(Access.REMOTE_ATOMIC);
        }
        return provide(domain.register(ByteBuffer.allocateDirect(bytes), access.toArray(new Access[0])));
    }
}
