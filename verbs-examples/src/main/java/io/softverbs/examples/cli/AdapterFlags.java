package io.softverbs.examples.cli;

import org.jspecify.annotations.Nullable;

/** Applies the flags with which Linux's tools choose a port and a GID. An emulated device has one of each. */
final class AdapterFlags {
    private AdapterFlags() {}

    /** Returns the spec with the port and the GID index that were given, if it names a real adapter. */
    static @Nullable String apply(@Nullable String spec, @Nullable Integer port, @Nullable Integer gidIndex) {
        boolean adapter = spec != null && spec.matches("(?is)\\s*ibv\\s*([:?].*)?");
        if (port != null) {
            Failure.requireRange("-i", port, 1, adapter ? 255 : 1);
        }
        if (spec == null || !adapter) {
            return spec;
        }
        String[] parts = spec.strip().split("\\?", 2);
        String device = parts[0].strip();
        String[] fields = device.split(":", -1);
        if (port != null && fields.length == 2) {
            device += ":" + port;
        } else if (port != null && !(fields.length == 1 ? "1" : fields[2].strip()).equals(port.toString())) {
            throw Failure.usage("-i is " + port + ", which needs -d ibv:NAME, not '" + device + "'");
        }
        String options = parts.length == 2 ? "?" + parts[1] : "";
        return device + options + (gidIndex == null ? "" : (options.isEmpty() ? "?" : "&") + "gid=" + gidIndex);
    }
}
