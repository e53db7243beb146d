package io.softverbs.examples.cli;

import io.softverbs.api.Gid;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;

/** The records of the Linux tools: hexadecimal fields of fixed width, separated by colons and ended by NUL. */
public final class HexFields {
    private final End end;
    private final String text;
    private int position;

    /** Starts to read a record that the other end sent. */
    public HexFields(End end, byte[] record) {
        this.end = end;
        this.text = new String(record, StandardCharsets.US_ASCII);
    }

    /** Formats a record and appends its NUL. */
    @SuppressWarnings("AnnotateFormatMethod")
    public static byte[] encode(String format, Object... fields) {
        return (String.format(format, fields) + '\0').getBytes(StandardCharsets.US_ASCII);
    }

    /** Reads a field of up to 16 digits, and the colon after it if there is one. */
    public long next(int digits) {
        long value;
        try {
            value = HexFormat.fromHexDigitsToLong(text, position, position + digits);
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw end.stranger();
        }
        position += text.startsWith(":", position + digits) ? digits + 1 : digits;
        return value;
    }

    /** Reads a field of up to 8 digits. */
    public int nextInt(int digits) {
        return (int) next(digits);
    }

    /** Reads 16 bytes, with or without colons between them. */
    public Gid nextGid() {
        byte[] bytes = new byte[16];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) next(2);
        }
        return Gid.of(bytes);
    }

    /** Fails if the other end left its GID empty, as a Linux tool does without its flag for the GID index. */
    public static void requireGid(Gid gid) {
        if (gid.high() == 0 && gid.low() == 0) {
            throw new Failure("the other end sent no GID; on RoCE a Linux tool needs its GID index, such as -g 1");
        }
    }

    /** Writes a GID as {@code inet_ntop} does, with the longest run of zeros left out. */
    public static String describe(Gid gid) {
        String text = ":" + gid + ":";
        for (int groups = 8; groups > 1 && !gid.isIpv4(); groups--) {
            int at = text.indexOf(":0".repeat(groups) + ":");
            if (at >= 0) {
                return gid.toString().substring(0, Math.max(0, at - 1)) + "::"
                        + gid.toString().substring(Math.min(text.length() - 2, at + 2 * groups));
            }
        }
        return gid.toString();
    }
}
