package io.softverbs.api;

/** A destination for datagrams and DC requests ({@code ibv_ah}). */
public interface AddressHandle extends AutoCloseable {
    /** Returns where it leads. */
    AddressVector vector();

    /** Frees the handle ({@code ibv_destroy_ah}). */
    @Override
    void close();
}
