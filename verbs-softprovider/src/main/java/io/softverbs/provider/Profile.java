package io.softverbs.provider;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;

/** A model of adapter: its limits, its capabilities, and whether a region's two keys are equal. It is immutable. */
public final class Profile {
    /** Every capability, and generous limits. */
    public static final Profile DEFAULT = createDefault();

    private final String name;
    private final int[] limits;
    private final Set<Capability> capabilities;
    private final boolean equalKeys;
    private final long maxRegisteredBytes;
    private final String warning;

    private Profile(
            String name,
            int[] limits,
            Set<Capability> capabilities,
            boolean equalKeys,
            long maxRegisteredBytes,
            String warning) {
        this.name = name;
        this.limits = limits;
        this.capabilities = capabilities;
        this.equalKeys = equalKeys;
        this.maxRegisteredBytes = maxRegisteredBytes;
        this.warning = warning;
    }

    private static Profile createDefault() {
        int[] limits = new int[Limit.values().length];
        for (Limit limit : Limit.values()) {
            limits[limit.ordinal()] = defaultOf(limit);
        }
        return new Profile("default", limits, EnumSet.allOf(Capability.class), false, Long.MAX_VALUE, "");
    }

    private static int defaultOf(Limit limit) {
        return switch (limit) {
            case MAX_QP, MAX_CQ, MAX_PD, MAX_SRQ, MAX_TSO -> 1 << 18;
            case MAX_MR, MAX_MW, MAX_AH, MAX_CQE -> 1 << 20;
            case MAX_QP_WR, MAX_SRQ_WR -> 1 << 15;
            case MAX_SGE, MAX_SGE_RD, MAX_SRQ_SGE -> 32;
            case MAX_INLINE_DATA -> 512;
            case NUM_COMP_VECTORS -> 1;
            case MAX_QP_RD_ATOM, MAX_QP_INIT_RD_ATOM -> 128;
            case MAX_MCAST_GRP -> 1024;
            case MAX_MCAST_QP_ATTACH, MAX_TSO_HEADER, MAX_DC_CONNECTIONS -> 256;
        };
    }

    /** The most that the rings, the tables and the wire formats have room for. */
    static int ceilingOf(Limit limit) {
        return switch (limit) {
            case MAX_QP_WR -> 1 << 20;
            case MAX_CQE -> (1 << 22) - 1;
            case MAX_SRQ_WR, MAX_DC_CONNECTIONS -> 0xFFFF;
            case MAX_SGE, MAX_SGE_RD, MAX_SRQ_SGE, MAX_INLINE_DATA, MAX_TSO_HEADER -> defaultOf(limit);
            case MAX_QP_RD_ATOM, MAX_QP_INIT_RD_ATOM -> 0xFF;
            case MAX_TSO -> Integer.MAX_VALUE;
            default -> 1 << 21;
        };
    }

    /** Returns a built-in profile, or throws EINVAL: {@code default}, {@code rxe}, {@code siw} or {@code connectx6}. */
    public static Profile named(String name) {
        return ProfileParser.builtIn(name);
    }

    /**
     * Reads a file of lines such as {@code max_qp_wr = 16} and {@code atomics = false}, or throws EINVAL naming the line
     * at fault. The names are those of {@link Limit} and {@link Capability}, {@code equal_keys} and
     * {@code max_registered_bytes}. They change the
     * default profile, or the one that a first line such as {@code base = rxe} names.
     *
     * <p>The file may also be the output of {@code ibv_devinfo -v}, with or without such lines. Limits in it that are
     * above the emulator's most are capped, which {@link #warning} tells.
     */
    public static Profile read(Path file) {
        return ProfileParser.read(file);
    }

    /** Returns the name. */
    public String name() {
        return name;
    }

    /** Returns a limit. */
    public int limit(Limit limit) {
        return limits[limit.ordinal()];
    }

    /** Returns whether it has a capability. A transport may still lack it. */
    public boolean supports(Capability capability) {
        return capabilities.contains(capability);
    }

    /** Returns whether a region's lkey and rkey are the same, which hides a mix-up of the two. */
    public boolean hasEqualKeys() {
        return equalKeys;
    }

    /** Returns where it may not be what its file was meant to say, or "". A device logs this when it opens. */
    public String warning() {
        return warning;
    }

    Profile withWarning(String text) {
        return new Profile(name, limits, capabilities, equalKeys, maxRegisteredBytes, text);
    }

    /** Returns whether both model the same adapter. The number of completion vectors depends on the host too. */
    boolean isLike(Profile other) {
        Profile same = other.withLimit(Limit.NUM_COMP_VECTORS, limit(Limit.NUM_COMP_VECTORS));
        return Arrays.equals(limits, same.limits) && capabilities.equals(same.capabilities);
    }

    /** Returns a copy with another name. */
    public Profile withName(String newName) {
        return new Profile(
                Objects.requireNonNull(newName), limits, capabilities, equalKeys, maxRegisteredBytes, warning);
    }

    /** Returns a copy with one limit changed, or throws EINVAL if the emulator cannot hold that much. */
    public Profile withLimit(Limit limit, int value) {
        if (value < 0 || value > ceilingOf(limit)) {
            throw new VerbsException(
                    Errno.EINVAL, limit + " is " + value + "; it must be from 0 to " + ceilingOf(limit));
        }
        int[] changed = limits.clone();
        changed[limit.ordinal()] = value;
        return new Profile(name, changed, capabilities, equalKeys, maxRegisteredBytes, warning);
    }

    /** Returns a copy that has or lacks a capability. */
    public Profile withCapability(Capability capability, boolean supported) {
        Set<Capability> changed = EnumSet.noneOf(Capability.class);
        changed.addAll(capabilities);
        if (supported) {
            changed.add(capability);
        } else {
            changed.remove(capability);
        }
        return new Profile(name, limits, changed, equalKeys, maxRegisteredBytes, warning);
    }

    /** Returns a copy whose regions have equal or different keys. */
    public Profile withEqualKeys(boolean equal) {
        return new Profile(name, limits, capabilities, equal, maxRegisteredBytes, warning);
    }

    /** Returns how many bytes a device's regions may have together; {@link Long#MAX_VALUE} if there is no cap. */
    public long maxRegisteredBytes() {
        return maxRegisteredBytes;
    }

    /** Returns a copy that caps the bytes of a device's regions, as {@code ulimit -l} does for a process. */
    public Profile withMaxRegisteredBytes(long bytes) {
        if (bytes < 0) {
            throw new VerbsException(Errno.EINVAL, "max_registered_bytes is " + bytes + "; it must not be negative");
        }
        return new Profile(name, limits, capabilities, equalKeys, bytes, warning);
    }

    @Override
    public String toString() {
        return name;
    }
}
