package io.softverbs.provider.driver;

import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.rules.ConfigChecks;
import io.softverbs.provider.Profile;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.SendLayout;
import io.softverbs.provider.ring.Wqe;

/** Checks the config of a queue pair against its device, and works out the sizes to grant. */
final class QueuePlan {
    final DeviceHandle device;
    final QueuePairConfig config;

    private final SendLayout layout;

    QueuePlan(DeviceHandle device, QueuePairConfig asked) {
        this.device = device;
        config = asked.copy();

        ConfigChecks.checkType(device, config);
        layout = new SendLayout(config);
    }

    boolean sends() {
        return ConfigChecks.sends(config.type());
    }

    boolean receives() {
        return ConfigChecks.receives(config.type());
    }

    private boolean hasOwnReceives() {
        return ConfigChecks.hasOwnReceives(config);
    }

    QueueSizes limits() {
        int requests = device.limit(Limit.MAX_QP_WR);
        return new QueueSizes(
                sends() ? requests : 0,
                hasOwnReceives() ? requests : 0,
                sendLimit(Limit.MAX_SGE, layout.entriesIn(Wqe.MAX_BYTES)),
                hasOwnReceives() ? device.limit(Limit.MAX_SGE) : 0,
                sendLimit(Limit.MAX_INLINE_DATA, layout.inlineIn(Wqe.MAX_BYTES)),
                sends() ? device.limit(Limit.MAX_TSO_HEADER) : 0);
    }

    /** Named operations may fill the largest WQE, unless the profile stands for a smaller adapter. */
    private int sendLimit(Limit limit, int inLargestWqe) {
        if (!sends()) {
            return 0;
        }
        int promised = device.limit(limit);
        return config.operations().isEmpty() || promised < Profile.DEFAULT.limit(limit) ? promised : inLargestWqe;
    }

    /** Returns the sizes to grant, or throws if the config asks for what cannot be had. */
    QueueSizes grant() {
        ConfigChecks.checkFeatures(device, config);
        QueueSizes most = limits();
        ConfigChecks.checkSizes(config, most);
        int sendRequests = 0;
        int receiveRequests = 0;
        int receiveEntries = 0;
        if (sends()) {
            sendRequests =
                    config.maxSendRequests() == 0 ? 0 : Math.min(most.maxSendRequests(), sendBytes() / wqeBytes());
        }
        if (hasOwnReceives()) {
            receiveRequests = config.maxReceiveRequests() == 0
                    ? 0
                    : Math.min(most.maxReceiveRequests(), RingMemory.powerOfTwo(config.maxReceiveRequests()));
            receiveEntries = Math.min(most.maxReceiveSges(), RingMemory.powerOfTwo(config.maxReceiveSges()));
        }
        return new QueueSizes(
                sendRequests,
                receiveRequests,
                Math.min(most.maxSendSges(), layout.entriesIn(wqeBytes())),
                receiveEntries,
                Math.min(most.maxInlineData(), layout.inlineIn(wqeBytes())),
                config.maxLsoHeader());
    }

    private int wqeBytes() {
        return sends() ? layout.wqeBytes(config.maxSendSges(), config.maxInlineData()) : Wqe.MAX_BYTES;
    }

    /** Returns the size of the send ring; {@link #grant} has checked the numbers. */
    int sendBytes() {
        return sends() ? RingMemory.powerOfTwo(Math.max(Wqe.BLOCK, config.maxSendRequests() * wqeBytes())) : Wqe.BLOCK;
    }
}
