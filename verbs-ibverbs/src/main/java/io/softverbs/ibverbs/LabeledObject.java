package io.softverbs.ibverbs;

import io.softverbs.api.Labeled;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An object to which the program can attach a name and a context. */
abstract class LabeledObject extends IbvObject implements Labeled {
    private volatile String name = "";
    private volatile @Nullable Object context;

    LabeledObject(IbvDevice device, long pointer) {
        super(device, pointer);
    }

    /** Returns what it is called when it has no name. */
    abstract String describe();

    @Override
    public final String name() {
        return name;
    }

    @Override
    public final void setName(String newName) {
        name = Objects.requireNonNull(newName, "name");
    }

    @Override
    public final @Nullable Object context() {
        return context;
    }

    @Override
    public final void setContext(@Nullable Object newContext) {
        context = newContext;
    }

    @Override
    public final String toString() {
        return name.isEmpty() ? describe() : describe() + " \"" + name + "\"";
    }
}
