package io.softverbs.api.rules;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import org.jspecify.annotations.Nullable;

/** The refusals that many verbs share. */
public final class Checks {
    public static final int ROUTING_HEADER_BYTES = 40;

    private Checks() {}

    /** Throws EINVAL unless a value lies within its limits. */
    public static void range(String name, long value, long least, long most) {
        if (value < least || value > most) {
            throw invalid(
                    name + " is " + value + "; it must be " + (least == most ? "" : "from " + least + " to ") + most);
        }
    }

    public static VerbsException invalid(String explanation) {
        return new VerbsException(Errno.EINVAL, explanation);
    }

    /** Returns the refusal of something that needs a capability which a device lacks. */
    public static VerbsException lacking(String what, Capability capability, String device, String reason) {
        return new VerbsException(
                Errno.EOPNOTSUPP,
                what + " needs the capability " + capability + ", which " + device + " lacks: " + reason
                        + "; query it with device.supports(Capability." + capability + ")");
    }

    /** Returns the refusal of a way to connect that iWARP does not have. */
    public static VerbsException needsManager(String what) {
        return new VerbsException(
                Errno.EOPNOTSUPP,
                what + ": on iWARP a queue pair connects through the connection manager (io.softverbs.api.cm)");
    }

    /** Returns the refusal of an object that is missing, or was made on another device, whose name may be unknown. */
    public static VerbsException notOwn(@Nullable Object object, String role, @Nullable String owner, String device) {
        if (object == null) {
            return invalid("the " + role + " is missing");
        }
        String subject = "the " + role + ", " + object + ", ";
        if (owner == null) {
            return invalid(subject + "is a " + object.getClass().getName() + ", which " + device + " did not make");
        }
        return invalid(subject + "belongs to another device (" + owner
                + (owner.equals(device) ? ", opened separately" : ", not " + device) + ")");
    }

    /** Completes "... is in", for an object of the wrong protection domain. */
    public static String otherDomain(Object actual, Object needed) {
        return "another protection domain (" + actual + ", not " + needed + ")";
    }

    /** Throws EINVAL unless a queue pair of this type can be attached to the group. */
    public static void checkGroup(Object queuePair, QueuePairType type, Gid group) {
        if (type != QueuePairType.UD) {
            throw invalid(queuePair + " is of type " + type + "; only UD has multicast");
        }
        if (!group.isMulticast()) {
            throw invalid("the GID " + group + " is not multicast (ff00::/8 or 224.0.0.0/4)");
        }
    }

    /** Returns how many completions a poll can fill, or throws EINVAL if it was asked for some and can fill none. */
    public static int pollable(WorkCompletion[] batch, int max) {
        range("the number of completions to poll", max, 0, batch.length);
        int usable = 0;
        while (usable < max && batch[usable] != null) {
            usable++;
        }
        if (usable == 0 && max > 0) {
            throw nullInBatch();
        }
        return usable;
    }

    public static VerbsException nullInBatch() {
        return invalid("the array to poll into holds null; make it with WorkCompletion.array");
    }

    public static void checkWaitingPoll(WorkCompletion[] batch) {
        if (batch.length == 0) {
            throw invalid("the array to poll into is empty, so the wait could give nothing");
        }
    }

    public static VerbsException notADatagram(WorkCompletion completion) {
        return invalid("the completion is not that of a received datagram: " + completion);
    }

    /** Returns the bytes that a datagram's routing header would have at an offset, or throws EINVAL. */
    public static byte[] routingHeader(MemoryRegion region, long offset) {
        range("the offset of the routing header", offset, 0, region.length() - ROUTING_HEADER_BYTES);
        byte[] header = new byte[ROUTING_HEADER_BYTES];
        region.get(offset, header);
        return header;
    }

    public static VerbsException notARoutingHeader(long offset) {
        return invalid("the " + ROUTING_HEADER_BYTES + " bytes at offset " + offset
                + " are no routing header; give the offset at which the receive's buffer starts");
    }
}
