package io.softverbs.ibverbs;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.LinkLayer;
import io.softverbs.api.PortAttributes;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.Transitions;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.AhAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.GidEntry;
import io.softverbs.ibverbs.abi.VerbsHeader.PortAttr;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The port that a device uses, the GID that it sends from, and the address vectors that start there. */
final class AdapterPort {
    private static final Gid NO_GID = new Gid(0, 0);

    final int number;
    final LinkLayer linkLayer;
    final int partitionKeys;
    final Gid gid;

    /**
     * The most that an {@code ibv_sge} may say. mlx5 takes the top bit of a length for its inline flag, so where no
     * message needs that bit, an entry is cut to stay below it. A send that is cut is still too long, and fails.
     */
    final long longestEntry;

    private final int gidIndex;
    private final int serviceLevel;
    private final AdapterContext context;

    private record TableEntry(int index, Gid gid, boolean roceV2) {
        /** Lower is better: RoCEv2 is what routers and the emulator speak, and a link-local address reaches least. */
        int rank() {
            return !roceV2 ? 3 : gid.isIpv4() ? 0 : gid.toInetAddress().isLinkLocalAddress() ? 2 : 1;
        }

        @Override
        public String toString() {
            return index + " (" + gid + (roceV2 ? ", RoCE v2)" : ")");
        }
    }

    AdapterPort(AdapterContext context, AdapterSpec spec) {
        this.context = context;
        number = spec.port();
        serviceLevel = spec.serviceLevel();
        int ports = context.ports();
        if (number > ports) {
            throw new VerbsException(Errno.ENODEV, context.name + " has no port " + number + "; it has " + ports);
        }
        try (Scratch scratch = new Scratch()) {
            long attributes = query(scratch, number);
            linkLayer = PortAttr.LINK_LAYER.get(attributes) == VerbsHeader.IBV_LINK_LAYER_ETHERNET
                    ? LinkLayer.ETHERNET
                    : LinkLayer.INFINIBAND;
            partitionKeys = Math.max(1, PortAttr.PKEY_TBL_LEN.getInt(attributes));
            longestEntry = PortAttr.MAX_MSG_SZ.get(attributes) < Integer.MAX_VALUE ? Integer.MAX_VALUE : 0xFFFFFFFFL;
            TableEntry chosen = choose(readGidTable(scratch, ports), spec.gidIndex());
            gid = chosen.gid;
            gidIndex = chosen.index;
        }
    }

    private long query(Scratch scratch, int port) {
        long attributes = scratch.allocate(PortAttr.STRUCT);
        SystemErrors.check(
                CFunction.IBV_QUERY_PORT.status(context.pointer, port, attributes),
                "port " + port + " of " + context.name + " cannot be queried");
        return attributes;
    }

    private List<TableEntry> readGidTable(Scratch scratch, int ports) {
        // One call gives the entries of all ports, and fails unless they all fit.
        long room = 0;
        for (int port = 1; port <= ports; port++) {
            room += PortAttr.GID_TBL_LEN.get(query(scratch, port));
        }
        int size = GidEntry.STRUCT.size();
        long table = scratch.allocate(room * size);
        long count = CFunction._IBV_QUERY_GID_TABLE.call(context.pointer, table, room, 0, size);
        SystemErrors.check((int) Math.max(0, -count), "the GIDs of " + context.name + " cannot be read");
        List<TableEntry> entries = new ArrayList<>();
        for (long entry = table; entry < table + count * size; entry += size) {
            if (GidEntry.PORT_NUM.get(entry) == number) {
                entries.add(new TableEntry(
                        GidEntry.GID_INDEX.getInt(entry),
                        Gid.of(GidEntry.GID.getBytes(entry)),
                        GidEntry.GID_TYPE.get(entry) == VerbsHeader.IBV_GID_TYPE_ROCE_V2));
            }
        }
        return entries;
    }

    private TableEntry choose(List<TableEntry> entries, @Nullable Integer wanted) {
        if (entries.isEmpty()) {
            throw new VerbsException(
                    Errno.ENODEV, this + " has no GID; bring its network interface up and give it an address");
        }
        return entries.stream()
                .filter(entry -> wanted == null || entry.index == wanted)
                .min(Comparator.comparingInt(TableEntry::rank).thenComparingInt(TableEntry::index))
                .orElseThrow(
                        () -> Checks.invalid("gid is " + wanted + ", but the GIDs of " + this + " are " + entries));
    }

    PortAttributes attributes() {
        try (Scratch scratch = new Scratch()) {
            long attributes = query(scratch, number);
            return new PortAttributes(
                    PortAttr.STATE.get(attributes) == VerbsHeader.IBV_PORT_ACTIVE,
                    QpAttributeCodec.mtuOf(PortAttr.MAX_MTU.getInt(attributes)),
                    QpAttributeCodec.mtuOf(PortAttr.ACTIVE_MTU.getInt(attributes)),
                    PortAttr.LID.getInt(attributes),
                    PortAttr.MAX_MSG_SZ.get(attributes),
                    PortAttr.QKEY_VIOL_CNTR.get(attributes),
                    PortAttr.BAD_PKEY_CNTR.get(attributes));
        }
    }

    /** Throws EINVAL unless this port can follow a vector. */
    void check(AddressVector vector) {
        Transitions.checkVector(vector);
        if (linkLayer == LinkLayer.ETHERNET && Transitions.requireGid(vector).isIpv4() != gid.isIpv4()) {
            throw Checks.invalid("the GID " + vector.gid() + " is of another IP version than the device's, " + gid
                    + "; choose another of the port's GIDs with the option gid");
        }
    }

    /** Fills a zeroed {@code ibv_ah_attr}. */
    void encode(AddressVector vector, long attributes) {
        AhAttr.PORT_NUM.set(attributes, number);
        AhAttr.SL.set(attributes, serviceLevel);
        AhAttr.DLID.set(attributes, vector.lid());
        Gid destination = vector.gid();
        if (destination != null && !destination.equals(NO_GID)) {
            AhAttr.IS_GLOBAL.set(attributes, 1);
            AhAttr.DGID.setBytes(attributes, destination.toBytes());
            AhAttr.SGID_INDEX.set(attributes, gidIndex);
            AhAttr.HOP_LIMIT.set(attributes, vector.hopLimit());
            AhAttr.TRAFFIC_CLASS.set(attributes, vector.trafficClass());
        }
    }

    static AddressVector decode(long attributes) {
        return new AddressVector(
                AhAttr.IS_GLOBAL.get(attributes) == 0 ? null : Gid.of(AhAttr.DGID.getBytes(attributes)),
                AhAttr.DLID.getInt(attributes),
                AhAttr.HOP_LIMIT.getInt(attributes),
                AhAttr.TRAFFIC_CLASS.getInt(attributes));
    }

    /** Returns the counters that Linux keeps for the port, which count the traffic of every process. */
    Map<String, Long> counters() {
        Map<String, Long> counters = new TreeMap<>();
        for (String group : List.of("counters", "hw_counters")) {
            File[] files = new File("/sys/class/infiniband/" + context.name + "/ports/" + number, group).listFiles();
            for (File file : files == null ? new File[0] : files) {
                try {
                    counters.put(
                            file.getName(),
                            Long.parseUnsignedLong(
                                    Files.readString(file.toPath()).strip()));
                } catch (IOException | NumberFormatException notKept) {
                    // Linux also lists the counters that an adapter does not keep.
                }
            }
        }
        // This file is a setting.
        counters.remove("lifespan");
        return counters;
    }

    @Override
    public String toString() {
        return "port " + number + " of " + context.name;
    }
}
