package io.softverbs.api.rules;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.VerbsException;

/** Which queues a config gives a queue pair, and whether a device can create it. */
public final class ConfigChecks {
    private ConfigChecks() {}

    public static boolean sends(QueuePairType type) {
        return type != QueuePairType.XRC_RECEIVE && type != QueuePairType.DC_TARGET;
    }

    public static boolean receives(QueuePairType type) {
        return type != QueuePairType.XRC_RECEIVE
                && type != QueuePairType.XRC_SEND
                && type != QueuePairType.DC_INITIATOR;
    }

    public static boolean hasOwnReceives(QueuePairConfig config) {
        return receives(config.type())
                && config.sharedReceiveQueue() == null
                && config.type() != QueuePairType.DC_TARGET;
    }

    /** Throws unless the device has the config's type of queue pair, and room for its LSO header. */
    public static <D extends Device & CapabilityCheck> void checkType(D device, QueuePairConfig config) {
        QueuePairType type = config.type();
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
        Checks.range("max_tso_header", config.maxLsoHeader(), 0, sends(type) ? device.limit(Limit.MAX_TSO_HEADER) : 0);
    }

    /** Throws unless the config's flags, operations and shared receive queue suit its type and the device. */
    public static void checkFeatures(CapabilityCheck device, QueuePairConfig config) {
        QueuePairType type = config.type();
        boolean managedReceives = config.has(QueuePairConfig.Flag.MANAGED_RECEIVE);
        if (managedReceives
                || config.has(QueuePairConfig.Flag.MANAGED_SEND)
                || config.has(QueuePairConfig.Flag.CROSS_CHANNEL)) {
            device.require(Capability.CROSS_CHANNEL, "a cross-channel or managed queue pair");
        }
        if (config.has(QueuePairConfig.Flag.IGNORE_SEND_OVERFLOW)
                || config.has(QueuePairConfig.Flag.IGNORE_RECEIVE_OVERFLOW)) {
            device.require(Capability.IGNORE_OVERFLOW, "a queue pair that ignores overflow");
        }
        for (Opcode opcode : config.operations()) {
            Capability needed = Opcodes.capabilityOf(opcode);
            if (needed != null) {
                device.require(needed, opcode.name());
            }
            if (!sends(type) || !Opcodes.isLegalOn(opcode, type)) {
                throw invalid(type, "cannot do " + opcode + ", which its operations name");
            }
        }
        if (managedReceives && !hasOwnReceives(config)) {
            throw invalid(type, "cannot have MANAGED_RECEIVE without a receive queue of its own");
        }
        if (config.sharedReceiveQueue() != null && (!receives(type) || type == QueuePairType.UC)) {
            throw invalid(type, "cannot use a shared receive queue");
        }
        if (config.sharedReceiveQueue() == null && type == QueuePairType.DC_TARGET) {
            throw invalid(type, "needs a shared receive queue");
        }
    }

    /** Throws EINVAL if the config asks for more than the most in a queue that its type has. */
    public static void checkSizes(QueuePairConfig config, QueueSizes most) {
        if (sends(config.type())) {
            Checks.range("max_send_wr", config.maxSendRequests(), 0, most.maxSendRequests());
            Checks.range("max_send_sge", config.maxSendSges(), 0, most.maxSendSges());
            Checks.range("max_inline_data", config.maxInlineData(), 0, most.maxInlineData());
        }
        if (hasOwnReceives(config)) {
            Checks.range("max_recv_wr", config.maxReceiveRequests(), 0, most.maxReceiveRequests());
            Checks.range("max_recv_sge", config.maxReceiveSges(), 0, most.maxReceiveSges());
        }
    }

    /** Throws unless the device can create such a completion queue. */
    public static <D extends Device & CapabilityCheck> void check(D device, CompletionQueueConfig config) {
        checkCqCapacity(device, config.capacity());
        Checks.range("the completion vector", config.vector(), 0, device.limit(Limit.NUM_COMP_VECTORS) - 1L);
        if (config.hasTimestamps()) {
            device.require(Capability.COMPLETION_TIMESTAMPS, "a completion queue with timestamps");
        }
        if (config.ignoresOverrun()) {
            device.require(Capability.IGNORE_OVERFLOW, "a completion queue that ignores overruns");
        }
    }

    public static void checkCqCapacity(Device device, int capacity) {
        Checks.range("the completion queue's capacity (cqe)", capacity, 1, device.limit(Limit.MAX_CQE));
    }

    /** Throws unless the device can create such a shared receive queue. */
    public static <D extends Device & CapabilityCheck> void checkSrq(D device, int maxRequests, int maxSges) {
        device.require(Capability.SRQ, "a shared receive queue");
        checkSrqResize(device, maxRequests, 0);
        Checks.range("the shared receive queue's max_sge", maxSges, 0, device.limit(Limit.MAX_SRQ_SGE));
    }

    /** Throws EINVAL unless a shared receive queue with that armed limit can have that size. */
    public static void checkSrqResize(Device device, int maxRequests, int armedLimit) {
        Checks.range("the shared receive queue's max_wr", maxRequests, 1, device.limit(Limit.MAX_SRQ_WR));
        if (maxRequests < armedLimit) {
            throw Checks.invalid("max_wr " + maxRequests + " is less than the armed srq_limit of " + armedLimit);
        }
    }

    private static VerbsException invalid(QueuePairType type, String problem) {
        return Checks.invalid("a queue pair of type " + type + " " + problem);
    }

    /** Throws EINVAL unless a protection domain creates this type of queue pair. */
    public static void checkInDomain(QueuePairConfig config) {
        if (config.type() == QueuePairType.XRC_RECEIVE) {
            throw Checks.invalid(
                    "an XRC_RECEIVE queue pair has no protection domain: use XrcDomain.createReceiveQueuePair");
        }
    }

    /** Returns the refusal of a config whose shared receive queue is one of XRC. */
    public static VerbsException xrcQueueGiven(SharedReceiveQueue srq) {
        return Checks.invalid(srq + " is an XRC queue, which senders name by its number");
    }
}
