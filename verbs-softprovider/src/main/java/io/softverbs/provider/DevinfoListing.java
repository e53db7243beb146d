package io.softverbs.provider;

import static io.softverbs.provider.Values.invalid;

import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What {@code ibv_devinfo -v} printed about one adapter, and the profile that imitates that adapter. */
final class DevinfoListing {
    /** A name, a colon and the value's first word, as in {@code atomic_cap: ATOMIC_HCA (1)}. */
    private static final Pattern FIELD = Pattern.compile("([a-z][a-z_ ]{0,40}?) *:\\s*(\\S+).*");

    /** The limits that a whole listing may lack: no version prints the first three, and old ones not the last two. */
    private static final Set<Limit> OPTIONAL = EnumSet.of(
            Limit.MAX_INLINE_DATA,
            Limit.MAX_TSO_HEADER,
            Limit.MAX_DC_CONNECTIONS,
            Limit.MAX_TSO,
            Limit.NUM_COMP_VECTORS);

    // Bits of device_cap_flags, from enum ibv_device_cap_flags. Old versions print no names for some of them.
    private static final long SRQ_RESIZE = 1 << 13;
    private static final long WINDOWS = 1 << 17 | 1 << 23 | 1 << 24;
    private static final long XRC = 1 << 20;
    private static final long MELLANOX = 0x02C9;

    private final String adapter;
    private final Map<String, String> fields = new HashMap<>();
    private final Set<String> otherLines = new HashSet<>();

    private DevinfoListing(String adapter) {
        this.adapter = adapter;
    }

    /** Returns whether a line shows that its file is a listing. */
    static boolean isListed(String line) {
        String text = Values.word(line);
        return text.startsWith("hca_id") || text.startsWith("device_cap_flags");
    }

    /** Returns the profile of a listing. It may show several adapters, as long as they are alike. */
    static Profile parse(List<String> lines) {
        List<DevinfoListing> adapters = new ArrayList<>(List.of(new DevinfoListing("the adapter")));
        for (String line : lines) {
            DevinfoListing current = adapters.get(adapters.size() - 1);
            Matcher field = FIELD.matcher(Values.word(line));
            if (!field.matches()) {
                current.otherLines.add(Values.word(line));
            } else if (field.group(1).equals("hca_id")) {
                adapters.add(new DevinfoListing(field.group(2)));
            } else {
                current.fields.putIfAbsent(field.group(1), field.group(2));
            }
        }
        adapters.removeIf(listing -> listing.reportedLimits().isEmpty());
        if (adapters.isEmpty()) {
            throw invalid("the listing has no limits; ibv_devinfo prints them only with -v");
        }
        Profile first = adapters.get(0).toProfile();
        for (DevinfoListing other : adapters) {
            if (!first.isLike(other.toProfile())) {
                throw invalid("the listing shows adapters that differ, " + adapters.get(0).adapter + " and "
                        + other.adapter + "; keep one, as ibv_devinfo -v -d " + other.adapter + " does");
            }
        }
        return first;
    }

    private long number(String name, long absent) {
        String value = fields.get(name);
        return value == null ? absent : Values.number(name + " of " + adapter, value, Long.MIN_VALUE, Long.MAX_VALUE);
    }

    private Map<Limit, Long> reportedLimits() {
        Map<Limit, Long> limits = new EnumMap<>(Limit.class);
        for (Limit limit : Limit.values()) {
            String name = Values.word(limit.name());
            if (fields.containsKey(name)) {
                long value = number(name, 0);
                // Some drivers report an unsigned number in a signed field.
                limits.put(limit, value < 0 ? Integer.toUnsignedLong((int) value) : value);
            }
        }
        if (number("max_srq", -1) == 0) {
            limits.putIfAbsent(Limit.MAX_SRQ_WR, 0L);
            limits.putIfAbsent(Limit.MAX_SRQ_SGE, 0L);
        }
        // Every adapter reads, so 0 means that its driver does not fill this in.
        if (number("max_sge_rd", -1) == 0) {
            limits.put(Limit.MAX_SGE_RD, number("max_sge", 1));
        }
        return limits;
    }

    private Profile toProfile() {
        Profile profile = Profile.DEFAULT.withEqualKeys(true);
        Map<Limit, Long> reported = reportedLimits();
        List<String> capped = new ArrayList<>();
        List<String> missing = new ArrayList<>();
        for (Limit limit : Limit.values()) {
            Long value = reported.get(limit);
            int most = Profile.ceilingOf(limit);
            if (value != null) {
                profile = profile.withLimit(limit, (int) Math.min(value, most));
                if (value > most) {
                    capped.add(Values.word(limit.name()) + " from " + value + " to " + most);
                }
            } else if (!OPTIONAL.contains(limit)) {
                missing.add(Values.word(limit.name()));
            }
        }
        for (String name : List.of("device_cap_flags", "atomic_cap")) {
            if (!fields.containsKey(name)) {
                missing.add(name);
            }
        }
        for (Capability capability : Capability.values()) {
            profile = profile.withCapability(capability, supports(capability, profile));
        }
        List<String> departures = new ArrayList<>();
        if (!capped.isEmpty()) {
            departures.add("limits above the emulator's most are capped: " + String.join(", ", capped));
        }
        if (!missing.isEmpty()) {
            departures.add("the listing lacks " + String.join(", ", missing) + ", so the defaults stand for those");
        }
        return profile.withWarning(String.join("; ", departures));
    }

    private boolean supports(Capability capability, Profile limits) {
        boolean infiniBand = !"iwarp".equals(fields.get("transport"));
        return switch (capability) {
            case UC, SEND_WITH_IMM, WRITE_WITH_IMM, RNR_RETRY, CQ_RESIZE -> infiniBand;
            case UD -> infiniBand && limits.limit(Limit.MAX_AH) > 0;
            case MULTICAST -> infiniBand && limits.limit(Limit.MAX_MCAST_GRP) > 0;
            case SRQ -> limits.limit(Limit.MAX_SRQ) > 0;
            case SRQ_RESIZE -> hasFlag(SRQ_RESIZE, "srq_resize");
            case XRC -> hasFlag(XRC, "xrc");
            case MEMORY_WINDOWS -> hasFlag(WINDOWS, "mem_window") && limits.limit(Limit.MAX_MW) > 0;
            case ATOMICS -> !"atomic_none".equals(fields.get("atomic_cap"));
            case COMPLETION_TIMESTAMPS -> fields.containsKey("completion timestamp_mask");
            // Most adapters segment only on raw packet queue pairs, which the API lacks.
            case LSO -> number("max_tso", 0) > 0 && otherLines.contains("support_ud");
            // No listing shows it. Mellanox's drivers have it, and Linux's software devices do not.
            case REREGISTRATION -> adapter.startsWith("mlx") || number("vendor_id", 0) == MELLANOX;
            case DC, CROSS_CHANNEL, CALC -> false;
            default -> true;
        };
    }

    private boolean hasFlag(long bits, String name) {
        return (number("device_cap_flags", bits) & bits) != 0 || otherLines.contains(name);
    }
}
