package io.softverbs.provider.driver;

import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.hca.CqAttachment;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.QpParts;
import io.softverbs.provider.hca.ReceiveQueue;
import io.softverbs.provider.ring.OwnReceiveRing;
import io.softverbs.provider.ring.SendRing;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The rings of a queue pair and their places in its completion queues, from their allocation to their reuse. */
final class QueuePairRings {
    final SendRing sends;

    private final Owners owners;
    /** Null if the queue pair takes its receives from a shared queue. */
    private final @Nullable OwnReceiveRing ownReceives;

    private @Nullable CqAttachment sendCq;
    private @Nullable CqAttachment receiveCq;

    /** The objects that a queue pair uses. Which of them it has depends on its type. */
    record Owners(
            @Nullable PdHandle domain,
            @Nullable XrcDomainHandle xrcDomain,
            @Nullable CqHandle sendCq,
            @Nullable CqHandle receiveCq,
            @Nullable SrqHandle srq) {
        @Nullable
        Resource[] all() {
            return new Resource[] {domain, xrcDomain, sendCq, receiveCq, srq};
        }
    }

    /** Allocates the rings, or throws ENOMEM. That can take a second, so hold no lock. */
    QueuePairRings(QueuePlan plan, QueueSizes sizes, Owners owners) {
        this.owners = owners;
        QueuePairConfig config = plan.config;
        sends = new SendRing(
                sizes.maxSendRequests(), plan.sendBytes(), config.has(QueuePairConfig.Flag.IGNORE_SEND_OVERFLOW));
        boolean freesWithoutPoll = config.has(QueuePairConfig.Flag.IGNORE_RECEIVE_OVERFLOW);
        try {
            ownReceives = owners.srq != null
                    ? null
                    : new OwnReceiveRing(sizes.maxReceiveRequests(), sizes.maxReceiveSges(), freesWithoutPoll);
        } catch (VerbsException e) {
            sends.free();
            throw e;
        }
    }

    Owners owners() {
        return owners;
    }

    /** Creates the device's side of the queue pair; the caller holds the engine's lock. */
    Qp createQp(QueuePairHandle handle, QueuePairConfig config) {
        Hca hca = handle.device.hca();
        int domain = owners.domain == null ? 0 : owners.domain.number;
        boolean managed = config.has(QueuePairConfig.Flag.MANAGED_RECEIVE);
        ReceiveQueue receives = owners.srq != null
                ? owners.srq.queue
                : ReceiveQueue.own(hca, Objects.requireNonNull(ownReceives), domain, managed);
        sendCq = owners.sendCq == null ? null : owners.sendCq.attach(sends);
        receiveCq = owners.receiveCq == null ? null : owners.receiveCq.attach(receives.ring);
        Object xrcDomain = owners.xrcDomain == null ? null : owners.xrcDomain.shared;
        QpParts parts = new QpParts(handle, domain, sends, sendCq, receives, receiveCq, xrcDomain);
        return new Qp(hca, handle.device.port(), config, parts);
    }

    /** Does the slow part of {@link #empty} ahead of time, without the engine's lock. */
    void prepareToEmpty() {
        if (owners.sendCq != null) {
            owners.sendCq.reader.prepareToPurge();
        }
        if (owners.receiveCq != null) {
            owners.receiveCq.reader.prepareToPurge();
        }
    }

    /** Drops the requests and the unpolled completions of a queue pair that the device has just reset. */
    void empty(int number, DeviceObserver observer) {
        // The CQEs go first, since a poll that took one would free a slot of the emptied ring.
        if (owners.sendCq != null) {
            owners.sendCq.reader.purgeQueuePair(number);
        }
        if (owners.receiveCq != null) {
            owners.receiveCq.reader.purgeQueuePair(number);
        }
        if (owners.xrcDomain != null) {
            owners.xrcDomain.shared.purgeQueuePair(number);
        }
        sends.reset();
        observer.onEmptied(sends);
        if (ownReceives != null) {
            ownReceives.reset();
            observer.onEmptied(ownReceives);
        }
    }

    /** Gives up the rings of a queue pair that was refused, or has been closed and emptied. */
    void free() {
        if (owners.sendCq != null && sendCq != null) {
            owners.sendCq.reader.detach(sendCq.queueIndex());
        }
        if (owners.receiveCq != null && receiveCq != null) {
            owners.receiveCq.reader.detach(receiveCq.queueIndex());
        }
        sends.free();
        if (ownReceives != null) {
            ownReceives.free();
        }
    }
}
