package io.softverbs.provider.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Gives objects random 24-bit numbers and finds them again in one step. A number is picked so that its low bits name a
 * free slot, which stays true when the table doubles.
 */
public final class NumberTable<T> {
    // 0 and 1 are the management queue pairs, and all ones is multicast.
    private static final int LOWEST = 2;
    private static final int HIGHEST = 0xFFFFFE;

    private final RandomGenerator random;
    private @Nullable Object[] values = new Object[16];
    private int[] numbers = new int[16];
    private int size;

    public NumberTable(RandomGenerator random) {
        this.random = random;
    }

    /** Returns a number that is free until the next {@link #put}. Callers keep the table under 2^22 entries. */
    public int pick() {
        if (2 * size >= numbers.length) {
            grow();
        }
        while (true) {
            int number = Uint24.of(random.nextInt());
            if (number >= LOWEST && number <= HIGHEST && values[slotOf(number)] == null) {
                return number;
            }
        }
    }

    /** Stores a value under a number that this table picked, or that another picked and still holds. */
    public void put(int number, T value) {
        // Two numbers that the other table tells apart differ in the low bits of a table no larger than that one.
        while (values[slotOf(number)] != null) {
            grow();
        }
        values[slotOf(number)] = value;
        numbers[slotOf(number)] = number;
        size++;
    }

    @SuppressWarnings("unchecked") // only put stores values
    public @Nullable T get(int number) {
        int slot = slotOf(number);
        return numbers[slot] == number ? (T) values[slot] : null;
    }

    public void remove(int number) {
        values[slotOf(number)] = null;
        size--;
    }

    public int size() {
        return size;
    }

    /** Returns a copy of the contents. */
    public List<T> toList() {
        List<T> all = new ArrayList<>(size);
        for (int slot = 0; slot < numbers.length; slot++) {
            T value = get(numbers[slot]);
            if (value != null && values[slot] != null) {
                all.add(value);
            }
        }
        return all;
    }

    private int slotOf(int number) {
        return number & (numbers.length - 1);
    }

    private void grow() {
        @Nullable Object[] oldValues = values;
        int[] oldNumbers = numbers;
        values = new Object[2 * oldNumbers.length];
        numbers = new int[2 * oldNumbers.length];
        for (int i = 0; i < oldNumbers.length; i++) {
            if (oldValues[i] != null) {
                int slot = slotOf(oldNumbers[i]);
                values[slot] = oldValues[i];
                numbers[slot] = oldNumbers[i];
            }
        }
    }
}
