package io.softverbs.ibverbs;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An object that libibverbs created on a device. It cannot close while another uses it. */
abstract class IbvObject implements AutoCloseable {
    final IbvDevice device;
    final long pointer;
    volatile boolean closed;

    // Guarded by the device's lock.
    final List<IbvObject> used = new ArrayList<>(1);
    int users;

    IbvObject(IbvDevice device, long pointer) {
        this.device = device;
        this.pointer = pointer;
    }

    /** Returns the device; the API asks this of several kinds of object. */
    public final Device device() {
        return device;
    }

    /** Returns what keeps it open besides the objects that use it, or null. */
    @Nullable
    String obstacleToClosing() {
        return null;
    }

    /** Waits for the calls that began before it was marked closed, destroys it in C, and returns 0 or the errno. */
    abstract int destroy();

    /** Frees what Java holds for it, once it is destroyed. */
    void release() {}

    /** Returns the refusal of a close that the adapter did not allow. */
    VerbsException refusalToClose(int errno) {
        return SystemErrors.refusal(errno, this + " cannot close");
    }

    /** Takes note of an asynchronous event about it. It must not take the device's lock. */
    void onEvent(AsyncEvent event) {}

    final void requireOpen() {
        if (closed) {
            throw new VerbsException(
                    Errno.ENOENT, this + " is closed" + (device.isClosed() ? ", as its device is" : ""));
        }
    }

    /** Runs a verb under the device's lock, or throws ENOENT. */
    final <T> T call(Supplier<T> verb) {
        return device.locked(() -> {
            requireOpen();
            return verb.get();
        });
    }

    final void run(Runnable verb) {
        call(() -> {
            verb.run();
            return this;
        });
    }

    @Override
    public final void close() {
        device.locked(() -> device.objects.close(this));
    }

    static String hex(int value) {
        return "0x" + Integer.toHexString(value);
    }

    static String hex(long value) {
        return "0x" + Long.toHexString(value);
    }
}
