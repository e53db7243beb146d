package io.softverbs.api;

import org.jspecify.annotations.Nullable;

/** An object to which a program can attach a name for people and a context for itself. Neither reaches the peer. */
public interface Labeled {
    /** Returns the name, which is empty until one is set. */
    default String name() {
        return "";
    }

    /**
     * Sets the name. Refusals, failed completions, events, warnings and dumps then give it after the object's number,
     * as in {@code QP 0x4f21 "replica 2"}.
     */
    default void setName(String name) {
        throw VerbsException.notProvided(this, "setName");
    }

    /** Returns the program's object, or null ({@code qp_context}, {@code cq_context}). */
    default @Nullable Object context() {
        return null;
    }

    /** Sets what {@link #context} returns. */
    default void setContext(@Nullable Object context) {
        throw VerbsException.notProvided(this, "setContext");
    }
}
