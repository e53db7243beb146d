package io.softverbs.provider.memory;

/** The part of a device's observer that sees its accesses to registered memory. */
public interface DmaObserver {
    /**
     * An access has passed its check, and no byte has moved yet. The observer may {@linkplain Span#redirect redirect}
     * it. The device also checks ranges that it touches only later, so the same bytes can be reported more than once.
     *
     * @param local whether one of this device's own requests names the bytes, and not a peer
     */
    default void onDma(Span span, boolean write, boolean local) {}

    /** That many bytes at the start of the span have been moved. */
    default void onDmaDone(Span span, int bytes, boolean write) {}
}
