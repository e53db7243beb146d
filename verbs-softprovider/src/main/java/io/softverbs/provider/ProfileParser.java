package io.softverbs.provider;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;

/** Reads profiles: lines of {@code name = value}, which change the default profile or the one that {@code base} names. */
final class ProfileParser {
    static final List<String> BUILT_IN = List.of("default", "rxe", "siw");
    private static final int MAX_BYTES = 64 * 1024;

    private ProfileParser() {}

    static Profile builtIn(String name) {
        if (name.equals(Profile.DEFAULT.name())) {
            return Profile.DEFAULT;
        }
        if (!BUILT_IN.contains(name)) {
            throw invalid("there is no built-in profile '" + name + "'; they are " + String.join(", ", BUILT_IN));
        }
        try (InputStream in = Profile.class.getResourceAsStream(name + ".profile")) {
            return parse(name, Objects.requireNonNull(in, name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Profile read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return parse(file.toString(), in);
        } catch (NoSuchFileException e) {
            throw invalid("there is no profile file '" + file + "'; the built-in profiles are "
                    + String.join(", ", BUILT_IN));
        } catch (IOException e) {
            throw invalid("the profile '" + file + "' cannot be read: " + e.getMessage());
        }
    }

    private static Profile parse(String source, InputStream in) throws IOException {
        byte[] bytes = in.readNBytes(MAX_BYTES + 1);
        if (bytes.length > MAX_BYTES) {
            throw invalid("the profile '" + source + "' is longer than " + MAX_BYTES + " bytes");
        }
        // Some editors start a file with a byte order mark.
        String[] lines =
                new String(bytes, StandardCharsets.UTF_8).replace("\uFEFF", "").split("\n", -1);
        Profile profile = Profile.DEFAULT;
        Set<String> seen = new HashSet<>();
        for (int i = 0; i < lines.length; i++) {
            int comment = lines[i].indexOf('#');
            String line = (comment < 0 ? lines[i] : lines[i].substring(0, comment)).strip();
            try {
                profile = line.isEmpty() ? profile : apply(profile, line, seen);
            } catch (VerbsException e) {
                throw invalid("in line " + (i + 1) + " of the profile '" + source + "', " + e.explanation());
            }
        }
        return profile.withName(source);
    }

    private static Profile apply(Profile profile, String line, Set<String> seen) {
        int equals = line.indexOf('=');
        if (equals <= 0) {
            throw invalid("the text is not of the form name = value");
        }
        String name = line.substring(0, equals).strip().toLowerCase(Locale.ROOT);
        String value = line.substring(equals + 1).strip();
        if (!seen.add(name)) {
            throw invalid(name + " is given twice");
        }
        if (name.equals("base")) {
            if (seen.size() > 1) {
                throw invalid("base must come first, since it replaces all else");
            }
            return builtIn(value);
        }
        if (name.equals("equal_keys")) {
            return profile.withEqualKeys(SpecParser.parseFlag(name, value));
        }
        for (Limit limit : Limit.values()) {
            if (limit.name().equalsIgnoreCase(name)) {
                return profile.withLimit(
                        limit, (int) SpecParser.parseNumber(name, value, Integer.MIN_VALUE, Integer.MAX_VALUE));
            }
        }
        for (Capability capability : Capability.values()) {
            if (capability.name().equalsIgnoreCase(name)) {
                return profile.withCapability(capability, SpecParser.parseFlag(name, value));
            }
        }
        throw invalid(
                "'" + name + "' is not base, equal_keys, a limit such as max_qp_wr or a capability such as atomics");
    }

    private static VerbsException invalid(String explanation) {
        return new VerbsException(Errno.EINVAL, explanation);
    }
}
