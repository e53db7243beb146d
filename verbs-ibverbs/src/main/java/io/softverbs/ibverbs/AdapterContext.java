package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Member;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.DeviceAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.DeviceEntry;
import io.softverbs.ibverbs.abi.VerbsHeader.VerbsContext;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An open {@code ibv_context}, and the functions that the header reaches through it instead of by a symbol. */
final class AdapterContext implements AutoCloseable {

    final long pointer;
    final String name;

    private AdapterContext(long pointer, String name) {
        this.pointer = pointer;
        this.name = name;
    }

    /** Returns the names of this machine's adapters, or throws ENODEV if there is no library. */
    static List<String> names() {
        return withList(entries -> List.copyOf(entries.keySet()));
    }

    /** Opens the named adapter or, given null, the first. */
    static AdapterContext open(@Nullable String wanted) {
        return withList(entries -> {
            String name = choose(entries.keySet(), wanted);
            long context = CFunction.IBV_OPEN_DEVICE.call(Objects.requireNonNull(entries.get(name)));
            if (context == 0) {
                throw SystemErrors.refusal(
                        Downcalls.errno(),
                        "the adapter " + name + " cannot be opened",
                        "this user, or this container, needs its device in /dev/infiniband");
            }
            return new AdapterContext(context, name);
        });
    }

    private static String choose(Set<String> names, @Nullable String wanted) {
        if (names.isEmpty()) {
            throw new VerbsException(
                    Errno.ENODEV,
                    "libibverbs finds no adapter on this machine; load the adapter's driver and install its provider"
                            + " (ibverbs-providers), or make a software one as root with"
                            + " 'rdma link add rxe0 type rxe netdev eth0'");
        }
        if (wanted != null && names.contains(wanted)) {
            return wanted;
        }
        return names.stream()
                .filter(name -> wanted == null || name.equalsIgnoreCase(wanted))
                .findFirst()
                .orElseThrow(() -> new VerbsException(
                        Errno.ENODEV,
                        "there is no adapter '" + wanted + "'; this machine has " + String.join(", ", names)));
    }

    /** The entries, by name, are valid only while {@code use} runs. */
    private static <T> T withList(Function<Map<String, Long>, T> use) {
        long list = CFunction.IBV_GET_DEVICE_LIST.call(0);
        if (list == 0) {
            // The kernel has no RDMA support loaded.
            return use.apply(Map.of());
        }
        try {
            Map<String, Long> entries = new LinkedHashMap<>();
            for (long at = list; NativeMemory.getLong(at) != 0; at += Long.BYTES) {
                entries.put(nameOf(NativeMemory.getLong(at)), NativeMemory.getLong(at));
            }
            return use.apply(entries);
        } finally {
            CFunction.IBV_FREE_DEVICE_LIST.call(list);
        }
    }

    private static String nameOf(long deviceEntry) {
        return NativeMemory.getString(CFunction.IBV_GET_DEVICE_NAME.call(deviceEntry));
    }

    /** Returns the name of the adapter behind any {@code ibv_context}, such as librdmacm's own. */
    static String adapterOf(long context) {
        return nameOf(Context.DEVICE.get(context));
    }

    TransportType transport() {
        return DeviceEntry.TRANSPORT_TYPE.get(Context.DEVICE.get(pointer)) == TransportType.IWARP.value()
                ? TransportType.IWARP
                : TransportType.INFINIBAND;
    }

    /** Returns a filled {@code ibv_device_attr}. */
    long query(Scratch scratch) {
        long attributes = scratch.allocate(DeviceAttr.STRUCT);
        SystemErrors.check(CFunction.IBV_QUERY_DEVICE.status(pointer, attributes), name + " cannot be queried");
        return attributes;
    }

    int ports() {
        try (Scratch scratch = new Scratch()) {
            return DeviceAttr.PHYS_PORT_CNT.getInt(query(scratch));
        }
    }

    /** Returns whether the adapter's library has a function of {@link Context} or {@link VerbsContext}. */
    boolean has(Member operation) {
        return addressOf(operation) != 0;
    }

    /** Returns such a function, or throws EOPNOTSUPP. */
    MemorySegment operation(Member operation) {
        if (!has(operation)) {
            throw new VerbsException(Errno.EOPNOTSUPP, "the library of " + name + " has no " + operation.name());
        }
        return MemorySegment.ofAddress(addressOf(operation));
    }

    long call(Member operation, long... arguments) {
        return Downcalls.call(operation(operation), arguments);
    }

    private long addressOf(Member operation) {
        if (operation.struct().equals(Context.STRUCT.name())) {
            return operation.get(pointer);
        }
        // The extended table lies before the context and grows at its start, so an older library has only its end.
        long table = pointer - VerbsContext.CONTEXT.offset();
        boolean present = Context.ABI_COMPAT.get(pointer) == VerbsHeader.__VERBS_ABI_IS_EXTENDED
                && VerbsContext.SZ.get(table) >= VerbsContext.STRUCT.size() - operation.offset();
        return present ? operation.get(table) : 0;
    }

    @Override
    public void close() {
        CFunction.IBV_CLOSE_DEVICE.call(pointer);
    }
}
