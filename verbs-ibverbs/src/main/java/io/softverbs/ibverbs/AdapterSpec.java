package io.softverbs.ibverbs;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.rules.Checks;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@code ibv[:NAME[:PORT]][?gid=INDEX&sl=LEVEL]} says.
 *
 * @param name the adapter, or null for the first
 * @param gidIndex the entry of the port's GID table to send from, or null to choose one
 */
record AdapterSpec(
        @Nullable String name, int port, @Nullable Integer gidIndex, int serviceLevel) {
    private static final int MAX_PORT = 0xFF;
    private static final int MAX_GID_INDEX = 0xFF;
    private static final int MAX_SERVICE_LEVEL = 15;

    static AdapterSpec parse(String spec) {
        String[] halves = spec.split("\\?", 2);
        String[] parts = halves[0].split(":", -1);
        if (parts.length > 3 || (parts.length > 1 && parts[1].isBlank())) {
            throw invalid("'" + spec + "' is not of the form ibv, ibv:NAME or ibv:NAME:PORT");
        }
        Map<String, String> options = halves.length == 1 ? Map.of() : parseOptions(halves[1]);
        String gid = options.get("gid");
        return new AdapterSpec(
                parts.length > 1 ? parts[1].strip() : null,
                parts.length > 2 ? number("the port", parts[2], 1, MAX_PORT) : 1,
                gid == null ? null : number("gid", gid, 0, MAX_GID_INDEX),
                number("sl", options.getOrDefault("sl", "0"), 0, MAX_SERVICE_LEVEL));
    }

    private static Map<String, String> parseOptions(String text) {
        Map<String, String> options = new HashMap<>();
        for (String option : text.split("&", -1)) {
            if (option.isBlank()) {
                continue;
            }
            String[] sides = option.split("=", 2);
            String name = sides[0].strip().toLowerCase(Locale.ROOT);
            if (!name.equals("gid") && !name.equals("sl")) {
                throw invalid("a real adapter has no option '" + name + "'; the options are gid, sl");
            }
            if (sides.length == 1) {
                throw invalid("the option " + name + " needs a value, as in " + name + "=1");
            }
            if (options.put(name, sides[1]) != null) {
                throw invalid("the option " + name + " is given twice");
            }
        }
        return options;
    }

    private static int number(String name, String text, int least, int most) {
        try {
            int value = Integer.parseInt(text.strip());
            Checks.range(name, value, least, most);
            return value;
        } catch (NumberFormatException e) {
            throw invalid(name + " is '" + text.strip() + "'; it must be a number from " + least + " to " + most);
        }
    }

    /** Returns the spec that opens a port of an adapter. */
    static String nameOf(String adapter, int port) {
        return "ibv:" + adapter + (port == 1 ? "" : ":" + port);
    }
}
