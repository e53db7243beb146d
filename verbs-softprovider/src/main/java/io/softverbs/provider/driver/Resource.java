package io.softverbs.provider.driver;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.DeviceObserver;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An object that the application creates on a device and closes. It cannot close while another uses it. */
abstract class Resource implements AutoCloseable {
    private static final Resource[] NONE = {};

    final DeviceHandle device;
    final Engine engine;
    final DeviceObserver observer;

    // The inventory keeps these under the engine's lock: what it uses, how many use it, and its neighbours by age.
    Resource[] used = NONE;
    int users;

    @Nullable
    Resource older;

    @Nullable
    Resource newer;

    volatile boolean closed;

    private volatile String name = "";
    private volatile @Nullable Object context;

    Resource(DeviceHandle device) {
        this.device = device;
        engine = device.hca().engine();
        observer = device.hca().observer();
    }

    // These five implement the methods of the same name, for the API's interfaces that have them.
    public final Device device() {
        return device;
    }

    public final String name() {
        return name;
    }

    public final void setName(String newName) {
        name = Objects.requireNonNull(newName, "name");
        onNamed(newName);
    }

    public final @Nullable Object context() {
        return context;
    }

    public final void setContext(@Nullable Object newContext) {
        context = newContext;
    }

    /** Passes the name to the device's side of the object, which explanations describe. */
    void onNamed(String newName) {}

    /** Returns the limit that it counts against, if the device has no table of its own to count by. */
    @Nullable
    Limit quota() {
        return null;
    }

    /** Returns what keeps it open besides the objects that use it, or null. */
    @Nullable
    String obstacleToClosing() {
        return null;
    }

    /** Makes a refusal say which object it is about, if the application has named it. */
    VerbsException attribute(VerbsException refusal) {
        return refusal;
    }

    /** Does what it can of closing before the engine's lock is taken. It changes nothing that the application sees. */
    void prepareToClose() {}

    /** Takes it out of the device, under the engine's lock. */
    abstract void release();

    final void requireOpen() {
        if (closed) {
            throw new VerbsException(
                    Errno.ENOENT, this + " is closed" + (device.isClosed() ? ", as its device is" : ""));
        }
    }

    /**
     * Takes the engine's lock, or throws ENOENT without it. The verbs that every program needs in order to start use this
     * and not {@link #runLocked}, because a JVM's first lambda costs tens of milliseconds.
     */
    final void enter() {
        device.lock();
        if (closed) {
            engine.unlock();
            requireOpen();
        }
    }

    /** Runs part of a verb under the engine's lock, or throws ENOENT. */
    final void runLocked(Runnable action) {
        enter();
        try {
            action.run();
        } finally {
            engine.unlock();
        }
    }

    /** As {@link #runLocked}, with a result. */
    final <T> T getLocked(Supplier<T> action) {
        enter();
        try {
            return action.get();
        } finally {
            engine.unlock();
        }
    }

    @Override
    public final void close() {
        prepareToClose();
        device.lock();
        try {
            if (closed) {
                return;
            }
            String obstacle =
                    users > 0 ? "it is still used by " + device.inventory.nameUsersOf(this) : obstacleToClosing();
            if (obstacle != null) {
                throw new VerbsException(Errno.EBUSY, this + " cannot close: " + obstacle);
            }
            device.inventory.destroy(this);
        } finally {
            engine.unlock();
        }
    }
}
