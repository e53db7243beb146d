package io.softverbs.provider;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Reads the values of specs and profiles as people type them. Each refusal is EINVAL, and names the value. */
final class Values {
    private static final List<String> UNIT_ENDINGS = List.of("ib", "b", "");

    private Values() {}

    /** Returns a name or keyword in the form in which it is compared: in lower case, without outer spaces. */
    static String word(String text) {
        return text.strip().toLowerCase(Locale.ROOT);
    }

    /** Reads a decimal number, or a hexadecimal one after {@code 0x}. */
    static long number(String name, String value, long least, long most) {
        return scaled(name, value, word(value), 0, least, most);
    }

    /** Reads a number that may end in K, M or G, which are powers of 1024 and may be written KB or KiB. */
    static int size(String name, String value, int least, int most) {
        return (int) longSize(name, value, least, most);
    }

    static long longSize(String name, String value, long least, long most) {
        String text = word(value);
        for (int power = 1; power <= 3; power++) {
            for (String ending : UNIT_ENDINGS) {
                String unit = "kmg".charAt(power - 1) + ending;
                if (text.endsWith(unit)) {
                    String digits = text.substring(0, text.length() - unit.length());
                    return scaled(name, value, digits.strip(), 10 * power, least, most);
                }
            }
        }
        return number(name, value, least, most);
    }

    private static long scaled(String name, String value, String digits, int shift, long least, long most) {
        long number;
        try {
            BigInteger whole =
                    digits.startsWith("0x") ? new BigInteger(digits.substring(2), 16) : new BigInteger(digits);
            number = whole.shiftLeft(shift).longValueExact();
        } catch (NumberFormatException e) {
            throw invalid(name + " is '" + value + "'; it must be a whole number");
        } catch (ArithmeticException e) {
            throw outOfRange(name, value, least, most);
        }
        if (number < least || number > most) {
            throw outOfRange(name, value, least, most);
        }
        return number;
    }

    private static VerbsException outOfRange(String name, String value, long least, long most) {
        return invalid(name + " is " + value + "; it must be from " + least + " to " + most);
    }

    /** Reads a fraction such as 0.05, or a percentage such as 5%. */
    static double share(String name, String value) {
        try {
            return value.endsWith("%")
                    ? new BigDecimal(value.substring(0, value.length() - 1).strip())
                            .scaleByPowerOfTen(-2)
                            .doubleValue()
                    : Double.parseDouble(value);
        } catch (NumberFormatException | ArithmeticException e) {
            throw invalid(name + " is '" + value + "'; it must be a number from 0 to 1 such as 0.05, or 5%");
        }
    }

    static boolean flag(String name, String value) {
        return switch (word(value)) {
            case "true" -> true;
            case "false" -> false;
            default -> throw invalid(name + " is '" + value + "'; it must be true or false");
        };
    }

    /** Reads a file name. A shell leaves the ~ inside a spec alone, so it is expanded here. */
    static Path path(String name, String value) {
        try {
            return value.startsWith("~/")
                    ? Path.of(System.getProperty("user.home"), value.substring(2))
                    : Path.of(value);
        } catch (InvalidPathException e) {
            throw invalid(name + " is '" + value + "', which is no file name: " + e.getReason());
        }
    }

    static VerbsException invalid(String explanation) {
        return new VerbsException(Errno.EINVAL, explanation);
    }
}
