package io.softverbs.provider.engine;

/** Writes keys, numbers and addresses as explanations show them. */
public final class Hex {
    private Hex() {}

    public static String of(int value) {
        return "0x" + Integer.toHexString(value);
    }

    public static String of(long value) {
        return "0x" + Long.toHexString(value);
    }
}
