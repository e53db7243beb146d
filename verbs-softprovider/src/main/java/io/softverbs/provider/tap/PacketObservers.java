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
    private final List<Consumer<? super CapturedPacket>> observers = new CopyOnWriteArrayList<>();
    private final List<Fault> faults = new CopyOnWriteArrayList<>();
    private final Consumer<Throwable> onFailure;

    /**
     * An observer or filter that throws anything at all is removed, and what it threw goes to {@code onFailure}. They
     * run in the middle of sending or receiving, which must go on.
     */
    public PacketObservers(Consumer<Throwable> onFailure) {
        this.onFailure = onFailure;
    }

    public void add(Consumer<? super CapturedPacket> observer) {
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
    public @Nullable Fault strike(CapturedPacket packet) {
        for (Fault fault : faults) {
            try {
                if (fault.strikes(packet)) {
                    return fault;
                }
            } catch (Throwable e) {
                fault.cancel();
                onFailure.accept(e);
            }
            if (fault.hasEnded()) {
                faults.remove(fault);
            }
        }
        return null;
    }

    public void show(CapturedPacket packet) {
        for (Consumer<? super CapturedPacket> observer : observers) {
            try {
                observer.accept(packet);
            } catch (Throwable e) {
                observers.remove(observer);
                onFailure.accept(e);
            }
        }
    }
}
