package io.softverbs.api;

/** A revocable remote key to part of a region ({@code ibv_mw}). */
public interface MemoryWindow extends AutoCloseable {
    /** How a window is bound and who may use it ({@code ibv_mw_type}). */
    enum Type {
        /** Bound by {@link QueuePair#bindWindow}; usable through any queue pair of the domain. */
        TYPE_1,
        /** Bound by {@link SendRequest#bindWindow}; usable through that queue pair alone, until invalidated. */
        TYPE_2;

        /** Returns the value of the C constant. */
        public int value() {
            return ordinal() + 1;
        }
    }

    /** Returns the device. */
    default Device device() {
        throw VerbsException.notProvided(this, "device");
    }

    /** Returns the type. */
    Type type();

    /** Returns the key that the latest posted bind gives the window, or its present key if that bind failed. */
    int remoteKey();

    /** Unbinds and frees the window ({@code ibv_dealloc_mw}). */
    @Override
    void close();
}
