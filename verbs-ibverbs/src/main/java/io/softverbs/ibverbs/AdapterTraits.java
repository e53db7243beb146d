package io.softverbs.ibverbs;

import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.TransportType;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Member;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.DeviceAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.DeviceAttrEx;
import io.softverbs.ibverbs.abi.VerbsHeader.VerbsContext;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The limits and capabilities of an adapter: what it reports, and where it reports nothing, what a trial shows. */
final class AdapterTraits {
    // No adapter reports its longest header, so creating the queue pair has the last word.
    private static final int MAX_TSO_HEADER = 256;

    final long guid;
    final long maxRegionBytes;
    private final Map<Limit, Integer> limits = new EnumMap<>(Limit.class);
    private final Set<Capability> capabilities = EnumSet.noneOf(Capability.class);

    AdapterTraits(AdapterContext context) {
        try (Scratch scratch = new Scratch();
                AdapterTrials trials = new AdapterTrials(context)) {
            long attributes = context.query(scratch);
            guid = Long.reverseBytes(DeviceAttr.NODE_GUID.get(attributes));
            maxRegionBytes = DeviceAttr.MAX_MR_SIZE.get(attributes);
            long maxTso = maxTso(context, scratch);
            for (Limit limit : Limit.values()) {
                long value = switch (limit) {
                    case NUM_COMP_VECTORS -> Context.NUM_COMP_VECTORS.get(context.pointer);
                    case MAX_INLINE_DATA -> trials.maxInlineData();
                    case MAX_TSO -> maxTso;
                    case MAX_TSO_HEADER -> maxTso > 0 ? MAX_TSO_HEADER : 0;
                    case MAX_DC_CONNECTIONS -> 0;
                    default -> memberOf(limit).get(attributes);
                };
                limits.put(limit, (int) Math.min(value, Integer.MAX_VALUE));
            }
            for (Capability capability : Capability.values()) {
                if (has(capability, context, attributes, trials)) {
                    capabilities.add(capability);
                }
            }
        }
    }

    private static Member memberOf(Limit limit) {
        return switch (limit) {
            case MAX_QP -> DeviceAttr.MAX_QP;
            case MAX_QP_WR -> DeviceAttr.MAX_QP_WR;
            case MAX_SGE -> DeviceAttr.MAX_SGE;
            case MAX_SGE_RD -> DeviceAttr.MAX_SGE_RD;
            case MAX_CQ -> DeviceAttr.MAX_CQ;
            case MAX_CQE -> DeviceAttr.MAX_CQE;
            case MAX_MR -> DeviceAttr.MAX_MR;
            case MAX_MW -> DeviceAttr.MAX_MW;
            case MAX_PD -> DeviceAttr.MAX_PD;
            case MAX_QP_RD_ATOM -> DeviceAttr.MAX_QP_RD_ATOM;
            case MAX_QP_INIT_RD_ATOM -> DeviceAttr.MAX_QP_INIT_RD_ATOM;
            case MAX_AH -> DeviceAttr.MAX_AH;
            case MAX_SRQ -> DeviceAttr.MAX_SRQ;
            case MAX_SRQ_WR -> DeviceAttr.MAX_SRQ_WR;
            case MAX_SRQ_SGE -> DeviceAttr.MAX_SRQ_SGE;
            case MAX_MCAST_GRP -> DeviceAttr.MAX_MCAST_GRP;
            case MAX_MCAST_QP_ATTACH -> DeviceAttr.MAX_MCAST_QP_ATTACH;
            default -> throw new AssertionError(limit + " is not in ibv_device_attr");
        };
    }

    /** Most adapters segment only on raw packet queue pairs, which the API lacks, so only UD counts. */
    private static long maxTso(AdapterContext context, Scratch scratch) {
        if (!context.has(VerbsContext.QUERY_DEVICE_EX)) {
            return 0;
        }
        long extended = scratch.allocate(DeviceAttrEx.STRUCT);
        long result =
                context.call(VerbsContext.QUERY_DEVICE_EX, context.pointer, 0, extended, DeviceAttrEx.STRUCT.size());
        boolean onUd = (DeviceAttrEx.SUPPORTED_QPTS.get(extended) & 1 << QueuePairType.UD.value()) != 0;
        return Downcalls.status(result) == 0 && onUd ? DeviceAttrEx.MAX_TSO.get(extended) : 0;
    }

    private boolean has(Capability capability, AdapterContext context, long attributes, AdapterTrials trials) {
        boolean infiniBand = context.transport() == TransportType.INFINIBAND;
        int flags = DeviceAttr.DEVICE_CAP_FLAGS.getInt(attributes);
        int typeTwo = VerbsHeader.IBV_DEVICE_MEM_WINDOW_TYPE_2A | VerbsHeader.IBV_DEVICE_MEM_WINDOW_TYPE_2B;
        return switch (capability) {
            case UC -> infiniBand && trials.creates(QueuePairType.UC);
            case UD -> infiniBand && trials.creates(QueuePairType.UD);
            case MULTICAST -> infiniBand && limit(Limit.MAX_MCAST_GRP) > 0;
            case XRC -> (flags & VerbsHeader.IBV_DEVICE_XRC) != 0 && context.has(VerbsContext.OPEN_XRCD);
            case SEND_WITH_IMM, WRITE_WITH_IMM, RNR_RETRY -> infiniBand;
            case ATOMICS -> DeviceAttr.ATOMIC_CAP.get(attributes) != VerbsHeader.IBV_ATOMIC_NONE;
            case SRQ -> limit(Limit.MAX_SRQ) > 0;
            case SRQ_RESIZE -> (flags & VerbsHeader.IBV_DEVICE_SRQ_RESIZE) != 0;
            case CQ_RESIZE -> trials.resizesCq();
            case MEMORY_WINDOWS ->
                (flags & VerbsHeader.IBV_DEVICE_MEM_WINDOW) != 0
                        && (flags & typeTwo) != 0
                        && context.has(Context.ALLOC_MW);
            case REREGISTRATION -> trials.reregisters();
            case LSO -> limit(Limit.MAX_TSO) > 0;
            case ORDERED_WRITES -> trials.writesInOrder();
            case DC, COMPLETION_TIMESTAMPS, CROSS_CHANNEL, CALC, HEAP_MEMORY, JOINED_MEMORY, IGNORE_OVERFLOW -> false;
        };
    }

    int limit(Limit limit) {
        return Objects.requireNonNull(limits.get(limit));
    }

    boolean supports(Capability capability) {
        return capabilities.contains(capability);
    }

    /** Returns why a device lacks a capability. */
    static String whyLacking(Capability capability, TransportType transport) {
        return switch (capability) {
            case HEAP_MEMORY -> "the garbage collector moves heap memory, so an adapter cannot be given it";
            case JOINED_MEMORY -> "libibverbs registers one range at a time; registerSegment takes one of any size";
            case DC, COMPLETION_TIMESTAMPS, CROSS_CHANNEL, CALC, IGNORE_OVERFLOW -> "only the emulator offers it";
            default -> (transport == TransportType.IWARP ? "this iWARP adapter" : "the adapter") + " does not offer it";
        };
    }
}
