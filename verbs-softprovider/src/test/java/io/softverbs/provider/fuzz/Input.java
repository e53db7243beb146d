package io.softverbs.provider.fuzz;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Reads a fuzzer's bytes as choices. Past the end every byte is 0, which is always the most ordinary choice. */
final class Input {
    private static final long[] EDGES = {
        0,
        1,
        -1,
        0xFF,
        0xFFFF,
        0x800000,
        0xFFFFFF,
        Integer.MAX_VALUE,
        1L << 31,
        0xFFFFFFFFL,
        Long.MAX_VALUE,
        Long.MIN_VALUE
    };

    private final byte[] data;
    private int position;

    Input(byte[] data) {
        this.data = data;
    }

    boolean hasMore() {
        return position < data.length;
    }

    /** Returns a number that the fuzzer cannot learn to put in its input, since it changes with the input. */
    long secret() {
        return new SplittableRandom(Arrays.hashCode(data)).nextLong();
    }

    int nextByte() {
        return hasMore() ? data[position++] & 0xFF : 0;
    }

    long nextBytes(int count) {
        long value = 0;
        for (int i = 0; i < count; i++) {
            value = value << Byte.SIZE | nextByte();
        }
        return value;
    }

    int below(int bound) {
        return (int) nextBytes(bound > 256 ? 2 : 1) % bound;
    }

    boolean oneIn(int odds) {
        return below(odds) == odds - 1;
    }

    <T> T pick(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    /** Picks from a growing list, counting from its end. */
    <T> T pickRecent(List<T> history) {
        return history.get(history.size() - 1 - nextByte() % history.size());
    }

    long oneOf(long... choices) {
        return choices[below(choices.length)];
    }

    /** Returns one of the values, or one that is nearly so, an edge of some width, or anything. */
    long near(long... values) {
        return switch (below(8)) {
            case 4 -> oneOf(values) + below(9) - 4;
            case 5 -> oneOf(values) + (byte) nextByte() * 8L;
            case 6 -> oneOf(EDGES) - below(2) * 8L;
            case 7 -> nextBytes(Long.BYTES);
            default -> oneOf(values);
        };
    }

    /** Overwrites one, two, four or eight big-endian bytes with something near what they held, or near a known value. */
    void edit(ByteBuffer buffer, int from, int length, long... known) {
        int width = 1 << below(4);
        if (length < width) {
            return;
        }
        int at = from + below(length / width) * width;
        long value = 0;
        for (int i = 0; i < width; i++) {
            value = value << Byte.SIZE | buffer.get(at + i) & 0xFF;
        }
        value = switch (below(3)) {
            case 0 -> value ^ 1L << below(width * Byte.SIZE);
            case 1 -> near(value);
            default -> near(known);
        };
        for (int i = width - 1; i >= 0; i--, value >>>= Byte.SIZE) {
            buffer.put(at + i, (byte) value);
        }
    }
}
