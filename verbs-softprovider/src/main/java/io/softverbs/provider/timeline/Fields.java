package io.softverbs.provider.timeline;

import io.softverbs.provider.engine.Hex;
import java.util.HexFormat;

/** The members of a JSON object, in ASCII that is safe inside an HTML script element. */
final class Fields {
    private static final int MAX_TEXT = 8_000;
    private static final HexFormat DIGITS = HexFormat.of();

    private final StringBuilder json = new StringBuilder(64);

    Fields put(String name, long value) {
        name(name).append(value);
        return this;
    }

    Fields put(String name, String value) {
        name(name).append('"');
        for (int i = 0; i < Math.min(value.length(), MAX_TEXT); i++) {
            char c = value.charAt(i);
            if (c == '\n') {
                json.append("\\n");
            } else if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<') {
                json.append("\\u").append(DIGITS.toHexDigits(c));
            } else {
                json.append(c);
            }
        }
        if (value.length() > MAX_TEXT) {
            json.append("... and ").append(value.length() - MAX_TEXT).append(" more characters");
        }
        json.append('"');
        return this;
    }

    /** Adds a key or an address as text, since a number in JavaScript has only 53 bits. */
    Fields hex(String name, long value) {
        return put(name, Hex.of(value));
    }

    Fields hex(String name, int value) {
        return put(name, Hex.of(value));
    }

    /** Adds the member only if it is true. */
    Fields flag(String name, boolean value) {
        if (value) {
            name(name).append(true);
        }
        return this;
    }

    private StringBuilder name(String name) {
        return json.append(json.isEmpty() ? "\"" : ",\"").append(name).append("\":");
    }

    int length() {
        return json.length();
    }

    /** Returns the members without their braces. */
    @Override
    public String toString() {
        return json.toString();
    }
}
