package io.softverbs.provider.hca;

/**
 * Objects that are numbered in order and reused once they are done with, so that steady traffic allocates nothing. The
 * ring starts empty and doubles when all are in use; its user bounds how many are.
 */
public abstract class ReusableRing<T> {
    private static final Object[] NONE = {};

    private Object[] slots = NONE;

    protected abstract T create();

    /** Returns how many objects can be in use before it has to grow. */
    public final int capacity() {
        return slots.length;
    }

    @SuppressWarnings("unchecked") // only create fills the slots
    public final T at(int number) {
        return (T) slots[number & (slots.length - 1)];
    }

    /** Returns the object to number {@code next}, given that those from {@code oldest} up to it are in use. */
    public final T vacant(int oldest, int next) {
        if (next - oldest == slots.length) {
            grow(oldest);
        }
        return at(next);
    }

    private void grow(int oldest) {
        Object[] larger = new Object[Math.max(1, 2 * slots.length)];
        for (int i = 0; i < larger.length; i++) {
            larger[(oldest + i) & (larger.length - 1)] = i < slots.length ? at(oldest + i) : create();
        }
        slots = larger;
    }
}
