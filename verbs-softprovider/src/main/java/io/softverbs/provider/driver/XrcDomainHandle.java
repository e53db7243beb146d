package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.XrcDomain;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.engine.Hex;
import org.jspecify.annotations.Nullable;

/** One opening of an XRC domain. */
final class XrcDomainHandle extends Resource implements XrcDomain {
    final SharedXrcDomain shared;

    private XrcDomainHandle(DeviceHandle device, SharedXrcDomain shared) {
        super(device);
        this.shared = shared;
        shared.handles++;
    }

    static XrcDomainHandle open(DeviceHandle device, @Nullable String name, boolean exclusive) {
        device.enter();
        try {
            device.require(Capability.XRC, "an XRC domain");
            device.inventory.requireAlive();
            SharedXrcDomain shared = name == null
                    ? new SharedXrcDomain(null)
                    : device.namedXrcDomains.computeIfAbsent(name, SharedXrcDomain::new);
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
        requireOpen();
        return QueuePairHandle.create(new QueuePlan(device, QueuePairConfig.of(QueuePairType.XRC_RECEIVE)), null, this);
    }

    @Override
    public QueuePair openQueuePair(int number) {
        return getLocked(() -> {
            QueuePairHandle known = shared.find(number);
            if (known == null) {
                throw Checks.invalid(this + " has no receive queue pair " + Hex.of(number));
            }
            QueuePairHandle handle = device.inventory.add(new QueuePairHandle(known), this);
            shared.add(handle);
            return handle;
        });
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
