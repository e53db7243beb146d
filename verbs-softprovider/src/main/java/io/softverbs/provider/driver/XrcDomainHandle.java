package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.XrcDomain;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Hex;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One opening of an XRC domain. */
final class XrcDomainHandle extends Resource implements XrcDomain {
    /** The domain itself, which lives until its last handle closes. */
    static final class Shared {
        final @Nullable String name;
        int handles;

        /** The open handles of each receive queue pair, by its number. */
        final Map<Integer, List<QueuePairHandle>> queuePairs = new HashMap<>();

        Shared(@Nullable String name) {
            this.name = name;
        }
    }

    final Shared shared;

    private XrcDomainHandle(DeviceHandle device, Shared shared) {
        super(device);
        this.shared = shared;
        shared.handles++;
    }

    static XrcDomainHandle open(DeviceHandle device, @Nullable String name, boolean exclusive) {
        device.enter();
        try {
            device.require(Capability.XRC, "an XRC domain");
            device.inventory.requireAlive();
            Shared shared = name == null ? new Shared(null) : device.namedXrcDomains.computeIfAbsent(name, Shared::new);
            if (exclusive && shared.handles > 0) {
                throw new VerbsException(Errno.EEXIST, device + " already has the XRC domain '" + name + "'");
            }
            return device.inventory.add(new XrcDomainHandle(device, shared));
        } finally {
            device.hca().engine().unlock();
        }
    }

    @Override
    public QueuePair createReceiveQueuePair() {
        enter();
        try {
            QueuePairHandle handle = QueuePairHandle.create(
                    new QueuePlan(device, QueuePairConfig.of(QueuePairType.XRC_RECEIVE)), null, this);
            shared.queuePairs.put(handle.number(), new ArrayList<>(List.of(handle)));
            return handle;
        } finally {
            engine.unlock();
        }
    }

    @Override
    public QueuePair openQueuePair(int number) {
        enter();
        try {
            List<QueuePairHandle> handles = shared.queuePairs.get(number);
            if (handles == null) {
                throw Checks.invalid(this + " has no receive queue pair " + Hex.of(number));
            }
            QueuePairHandle handle = device.inventory.add(new QueuePairHandle(handles.get(0)), this);
            handles.add(handle);
            return handle;
        } finally {
            engine.unlock();
        }
    }

    /** Forgets a handle of a receive queue pair, and returns whether that was the last. */
    static boolean drop(Shared domain, QueuePairHandle handle) {
        List<QueuePairHandle> handles = Objects.requireNonNull(domain.queuePairs.get(handle.number()));
        handles.remove(handle);
        if (handles.isEmpty()) {
            domain.queuePairs.remove(handle.number());
        } else {
            handle.core().setHandle(handles.get(0));
        }
        return handles.isEmpty();
    }

    @Override
    void release() {
        if (--shared.handles == 0 && shared.name != null) {
            device.namedXrcDomains.remove(shared.name);
        }
    }

    @Override
    public String toString() {
        return shared.name == null ? "the XRC domain" : "the XRC domain '" + shared.name + "'";
    }
}
