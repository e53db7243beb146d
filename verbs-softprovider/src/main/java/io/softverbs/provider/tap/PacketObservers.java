package io.softverbs.provider.tap;

import io.softverbs.provider.Fault;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The observers and aimed faults of a device or a simulated network. Guarded by the engine's lock. */
@SuppressWarnings("ModifyCollectionInEnhancedForLoop") // the lists copy on write
public final class PacketObservers {
    private final List<Consumer<? super Frame>> observers = new CopyOnWriteArrayList<>();
    private final List<Fault> faults = new CopyOnWriteArrayList<>();
    private final Consumer<Throwable> onFailure;

    /** An observer or filter that throws is removed, and what it threw goes to {@code onFailure}. */
    public PacketObservers(Consumer<Throwable> onFailure) {
        this.onFailure = onFailure;
    }

    public void add(Consumer<? super Frame> observer) {
        observers.add(Objects.requireNonNull(observer));
    }

    public void add(Fault fault) {
        faults.add(Objects.requireNonNull(fault));
    }

    public boolean isEmpty() {
        return observers.isEmpty() && faults.isEmpty();
    }

    public void clearFaults() {
        faults.clear();
    }

    /** Returns the first fault that hits a packet; later ones do not see it. */
    public @Nullable Fault strike(Frame frame) {
        for (Fault fault : faults) {
            try {
                if (fault.strikes(frame)) {
                    return fault;
                }
            } catch (RuntimeException | AssertionError e) {
                fault.cancel();
                onFailure.accept(e);
            }
            if (fault.hasEnded()) {
                faults.remove(fault);
            }
        }
        return null;
    }

    public void show(Frame frame) {
        for (Consumer<? super Frame> observer : observers) {
            try {
                observer.accept(frame);
            } catch (RuntimeException | AssertionError e) {
                observers.remove(observer);
                onFailure.accept(e);
            }
        }
    }
}
