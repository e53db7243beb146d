package io.softverbs.examples.cli;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Converts a flag's number of bytes. K, M, G and T are powers of 1024, as in perftest, and may be written KB or KiB. */
public final class ByteSize implements ITypeConverter<Long> {
    private static final Pattern SIZE = Pattern.compile("([+-]?\\d+) *(?:([kmgt])i?)?b?");

    /** Creates the converter. */
    public ByteSize() {}

    @Override
    public Long convert(String text) {
        Matcher size = SIZE.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (!size.matches()) {
            throw new TypeConversionException("'" + text + "' is not a whole number of bytes, such as 4096, 64K or 1M");
        }
        int shift = size.group(2) == null ? 0 : 10 * (1 + "kmgt".indexOf(size.group(2)));
        try {
            return Math.multiplyExact(Long.parseLong(size.group(1)), 1L << shift);
        } catch (NumberFormatException | ArithmeticException e) {
            throw new TypeConversionException("'" + text + "' is too large");
        }
    }

    /** The same for the size of a message, which is under 2 GiB. */
    public static final class OfMessage implements ITypeConverter<Integer> {
        /** Creates the converter. */
        public OfMessage() {}

        @Override
        public Integer convert(String text) {
            long bytes = new ByteSize().convert(text);
            if (bytes != (int) bytes) {
                throw new TypeConversionException("'" + text + "' is out of range; it must be from 0 to under 2G");
            }
            return (int) bytes;
        }
    }
}
