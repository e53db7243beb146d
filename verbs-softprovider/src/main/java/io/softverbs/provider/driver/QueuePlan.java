package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.Profile;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.ring.RingMemory;
import io.softverbs.provider.ring.SendLayout;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;

/** Checks the config of a queue pair against its device, and works out the sizes to grant. */
final class QueuePlan {
    final DeviceHandle device;
    final QueuePairConfig config;
    private final QueuePairType type;
    private final SendLayout layout;

    QueuePlan(DeviceHandle device, QueuePairConfig asked) {
        this.device = device;
        config = asked.copy();
        type = config.type();
        Capability needed = switch (type) {
            case RC -> null;
            case UC -> Capability.UC;
            case UD -> Capability.UD;
            case XRC_SEND, XRC_RECEIVE -> Capability.XRC;
            case DC_INITIATOR, DC_TARGET -> Capability.DC;
        };
        if (needed != null) {
            device.require(needed, "a queue pair of type " + type);
        }
        if (config.maxLsoHeader() > 0) {
            device.require(Capability.LSO, "room for an LSO header");
        }
        Checks.range("max_tso_header", config.maxLsoHeader(), 0, sends() ? device.limit(Limit.MAX_TSO_HEADER) : 0);
        layout = new SendLayout(config);
    }

    boolean sends() {
        return type != QueuePairType.XRC_RECEIVE && type != QueuePairType.DC_TARGET;
    }

    boolean receives() {
        return type != QueuePairType.XRC_RECEIVE
                && type != QueuePairType.XRC_SEND
                && type != QueuePairType.DC_INITIATOR;
    }

    private boolean hasOwnReceives() {
        return receives() && config.sharedReceiveQueue() == null && type != QueuePairType.DC_TARGET;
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
        checkFeatures();
        QueueSizes most = limits();
        int sendRequests = 0;
        int receiveRequests = 0;
        int receiveEntries = 0;
        if (sends()) {
            Checks.range("max_send_wr", config.maxSendRequests(), 0, most.maxSendRequests());
            Checks.range("max_send_sge", config.maxSendSges(), 0, most.maxSendSges());
            Checks.range("max_inline_data", config.maxInlineData(), 0, most.maxInlineData());
            sendRequests =
                    config.maxSendRequests() == 0 ? 0 : Math.min(most.maxSendRequests(), sendBytes() / wqeBytes());
        }
        if (hasOwnReceives()) {
            Checks.range("max_recv_wr", config.maxReceiveRequests(), 0, most.maxReceiveRequests());
            Checks.range("max_recv_sge", config.maxReceiveSges(), 0, most.maxReceiveSges());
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

    private void checkFeatures() {
        boolean managedReceives = config.has(QueuePairConfig.Flag.MANAGED_RECEIVE);
        if (managedReceives
                || config.has(QueuePairConfig.Flag.MANAGED_SEND)
                || config.has(QueuePairConfig.Flag.CROSS_CHANNEL)) {
            device.require(Capability.CROSS_CHANNEL, "a cross-channel or managed queue pair");
        }
        for (Opcode opcode : config.operations()) {
            WqeOpcode operation = WqeOpcode.of(opcode);
            if (operation.capability != null) {
                device.require(operation.capability, opcode.name());
            }
            if (!sends() || !operation.isLegalOn(type)) {
                throw refusal("cannot do " + opcode + ", which its operations name");
            }
        }
        if (managedReceives && !hasOwnReceives()) {
            throw refusal("cannot have MANAGED_RECEIVE without a receive queue of its own");
        }
        if (config.sharedReceiveQueue() != null && (!receives() || type == QueuePairType.UC)) {
            throw refusal("cannot use a shared receive queue");
        }
        if (config.sharedReceiveQueue() == null && type == QueuePairType.DC_TARGET) {
            throw refusal("needs a shared receive queue");
        }
    }

    private VerbsException refusal(String problem) {
        return Checks.invalid("a queue pair of type " + type + " " + problem);
    }
}
