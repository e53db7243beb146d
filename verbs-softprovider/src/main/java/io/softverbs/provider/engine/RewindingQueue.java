package io.softverbs.provider.engine;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A first-in, first-out queue for objects that come again and again in the same order. Each store of a reference costs the
 * collector a fence, so it leaves what was taken in its slot, starts at the first slot whenever it is empty, and then
 * usually finds the right object already there. Its user bounds its size.
 */
@SuppressWarnings("ReferenceEquality") // its elements have identity
public final class RewindingQueue<T> {

    private @Nullable Object[] slots = new Object[4];
    private int head;
    private int size;

    /** How many slots from the first may hold an object that was taken. */
    private int touched;

    public boolean isEmpty() {
        return size == 0;
    }

    int size() {
        return size;
    }

    boolean contains(T element) {
        for (int i = 0; i < size; i++) {
            if (slots[(head + i) & (slots.length - 1)] == element) {
                return true;
            }
        }
        return false;
    }

    public void add(T element) {
        if (size == slots.length) {
            grow();
        }
        int slot = (head + size++) & (slots.length - 1);
        if (slots[slot] != element) {
            slots[slot] = element;
            touched = Math.max(touched, slot + 1);
        }
    }

    private void grow() {
        @Nullable Object[] larger = new Object[2 * size];
        System.arraycopy(slots, head, larger, 0, size - head);
        System.arraycopy(slots, 0, larger, size - head, head);
        slots = larger;
        head = 0;
        touched = size;
    }

    /** Takes the oldest from a queue that is not empty. */
    @SuppressWarnings("unchecked") // only add fills the slots
    public T remove() {
        T oldest = (T) Objects.requireNonNull(slots[head]);
        head = --size == 0 ? 0 : (head + 1) & (slots.length - 1);
        return oldest;
    }

    /** Lets the collector have the objects that were taken. Call it when one of them may have closed. */
    public void forgetTaken() {
        for (int slot = 0; slot < touched; slot++) {
            if (((slot - head) & (slots.length - 1)) >= size) {
                slots[slot] = null;
            }
        }
        touched = size == 0 ? 0 : Math.min(touched, head + size);
    }
}
