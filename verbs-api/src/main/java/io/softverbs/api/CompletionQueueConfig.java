package io.softverbs.api;

import org.jspecify.annotations.Nullable;

/** How to create a completion queue ({@code ibv_cq_init_attr_ex}). It is read once, at creation. */
public final class CompletionQueueConfig {
    private final int capacity;
    private @Nullable CompletionChannel channel;
    private @Nullable Object context;
    private int vector;
    private boolean timestamps;
    private boolean ignoreOverrun;

    private CompletionQueueConfig(int capacity) {
        this.capacity = capacity;
    }

    /** Starts a config for at least that many entries. */
    public static CompletionQueueConfig ofCapacity(int capacity) {
        return new CompletionQueueConfig(capacity);
    }

    /** Returns the entries asked for. */
    public int capacity() {
        return capacity;
    }

    /** Sets where events go. */
    public CompletionQueueConfig channel(CompletionChannel channel) {
        this.channel = channel;
        return this;
    }

    /** Returns where events go. */
    public @Nullable CompletionChannel channel() {
        return channel;
    }

    /** Sets what {@link CompletionQueue#context} returns. */
    public CompletionQueueConfig context(Object context) {
        this.context = context;
        return this;
    }

    /** Returns the context. */
    public @Nullable Object context() {
        return context;
    }

    /** Sets the completion vector, below {@link Limit#NUM_COMP_VECTORS}. */
    public CompletionQueueConfig vector(int vector) {
        this.vector = vector;
        return this;
    }

    /** Returns the completion vector. */
    public int vector() {
        return vector;
    }

    /** Asks for {@link WorkCompletion#timestampNanos}. */
    public CompletionQueueConfig timestamps() {
        timestamps = true;
        return this;
    }

    /** Returns whether completions carry a time. */
    public boolean hasTimestamps() {
        return timestamps;
    }

    /**
     * Makes a full queue overwrite its oldest completion instead of failing: for a queue that is only waited on. It
     * needs {@link Capability#IGNORE_OVERFLOW}.
     */
    public CompletionQueueConfig ignoreOverrun() {
        ignoreOverrun = true;
        return this;
    }

    /** Returns whether a full queue overwrites. */
    public boolean ignoresOverrun() {
        return ignoreOverrun;
    }
}
