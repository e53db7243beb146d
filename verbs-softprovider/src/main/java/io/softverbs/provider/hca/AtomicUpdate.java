package io.softverbs.provider.hca;

/** What an atomic does to its word. */
public interface AtomicUpdate {
    /** Returns whether it stores, which it does unless its comparison fails. The value may be the same as before. */
    boolean stores(long original);

    /** Returns the value that it stores. */
    long newValue(long original);

    /** A compare-and-swap, or else a fetch-and-add, of the whole word. */
    record Unmasked(boolean swaps, long swapOrAdd, long compare) implements AtomicUpdate {
        @Override
        public boolean stores(long original) {
            return !swaps || original == compare;
        }

        @Override
        public long newValue(long original) {
            return swaps ? swapOrAdd : original + swapOrAdd;
        }
    }
}
