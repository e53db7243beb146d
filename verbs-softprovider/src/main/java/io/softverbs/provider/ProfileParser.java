package io.softverbs.provider;

import static io.softverbs.provider.Values.invalid;

import io.softverbs.api.Capability;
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
import java.util.Objects;
import java.util.Set;

/**
 * Reads profiles: lines of {@code name = value}. They change the default profile, the one that {@code base} names, or
 * that of a {@link DevinfoListing} which comes before them.
 */
final class ProfileParser {
    private static final List<String> BUILT_IN = List.of("default", "rxe", "siw", "connectx6");
    private static final List<String> RESERVED = List.of("default", "rxe", "siw");
    private static final String SETTING = "\\w+\\s*=\\s*\\w+( \\w+)?";
    // Room for the listing of a host with many adapters, each with hundreds of GIDs.
    private static final int MAX_BYTES = 1024 * 1024;

    private ProfileParser() {}

    /** Reads the option {@code profile}. A user's file wins over a built-in profile, unless its name is reserved. */
    static Profile nameOrFile(String value) {
        Path file = Values.path("profile", value);
        boolean named =
                RESERVED.contains(value) || (BUILT_IN.contains(Values.word(value)) && !Files.isRegularFile(file));
        return named ? builtIn(value) : read(file);
    }

    static Profile builtIn(String typed) {
        String name = Values.word(typed);
        if (name.equals(Profile.DEFAULT.name())) {
            return Profile.DEFAULT;
        }
        if (!BUILT_IN.contains(name)) {
            throw invalid("there is no built-in profile '" + typed + "'; they are " + String.join(", ", BUILT_IN));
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
        // Some editors start a file with a byte order mark, and text from a web page has no-break spaces.
        String text =
                new String(bytes, StandardCharsets.UTF_8).replace("\uFEFF", "").replace('\u00A0', ' ');
        if (text.indexOf(0) >= 0) {
            throw invalid("the profile '" + source + "' is not UTF-8 text; save it as that, not as UTF-16");
        }
        if (text.isBlank()) {
            // That is what a failed ibv_devinfo leaves behind.
            return Profile.DEFAULT.withName(source).withWarning("there is nothing, so the default profile stands");
        }
        List<String> lines = text.lines().toList();
        boolean isListing = false;
        for (String line : lines) {
            isListing |= DevinfoListing.isListed(line);
        }
        Profile profile = isListing ? ofListing(source, lines) : Profile.DEFAULT;
        Set<String> seen = new HashSet<>();
        for (int i = 0; i < lines.size(); i++) {
            String line = lines.get(i).split("#", -1)[0].strip();
            // A pasted listing brings prompts and warnings with it, so only a line of exactly that form is a setting.
            if (isListing ? line.matches(SETTING) : !line.isEmpty()) {
                try {
                    profile = apply(profile, line, seen);
                } catch (VerbsException e) {
                    throw invalid("in line " + (i + 1) + " of the profile '" + source + "', " + e.explanation());
                }
            }
        }
        return profile.withName(source);
    }

    private static Profile ofListing(String source, List<String> lines) {
        try {
            return DevinfoListing.parse(lines);
        } catch (VerbsException e) {
            throw invalid("in the profile '" + source + "', " + e.explanation());
        }
    }

    private static Profile apply(Profile profile, String line, Set<String> seen) {
        int equals = line.indexOf('=');
        if (equals <= 0) {
            throw invalid("the text is not of the form name = value, and no line starts with hca_id as a listing does");
        }
        String name = Values.word(line.substring(0, equals));
        String value = line.substring(equals + 1).strip();
        if (!seen.add(name)) {
            throw invalid(name + " is given twice");
        }
        if (name.equals("base")) {
            if (!profile.equals(Profile.DEFAULT) || seen.size() > 1) {
                throw invalid("base must come first, since it replaces all else");
            }
            return builtIn(value);
        }
        if (name.equals("max_registered_bytes")) {
            return profile.withMaxRegisteredBytes(
                    Values.word(value).equals("unlimited")
                            ? Long.MAX_VALUE
                            : Values.longSize(name, value, 0, Long.MAX_VALUE));
        }
        if (name.equals("equal_keys")) {
            return profile.withEqualKeys(Values.flag(name, value));
        }
        for (Limit limit : Limit.values()) {
            if (limit.name().equalsIgnoreCase(name)) {
                return profile.withLimit(limit, Values.size(name, value, Integer.MIN_VALUE, Integer.MAX_VALUE));
            }
        }
        for (Capability capability : Capability.values()) {
            if (capability.name().equalsIgnoreCase(name)) {
                return profile.withCapability(capability, Values.flag(name, value));
            }
        }
        throw invalid(
                "'" + name
                        + "' is not base, equal_keys, max_registered_bytes, a limit such as max_qp_wr or a capability such as atomics");
    }
}
