package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.util.LinkedHashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The open objects of a device, and which of them use which. Guarded by the device's lock. */
final class OpenObjects {
    private static final int MAX_NAMED = 4;

    private final LinkedHashSet<IbvObject> open = new LinkedHashSet<>();
    private final AsyncEvents events;

    OpenObjects(AsyncEvents events) {
        this.events = events;
    }

    /** Lists a new object and those that it keeps open; nulls among those are skipped. */
    <T extends IbvObject> T add(T object, @Nullable IbvObject... used) {
        for (IbvObject other : used) {
            if (other != null) {
                object.used.add(other);
                other.users++;
            }
        }
        open.add(object);
        return object;
    }

    /** Makes an object use another in place of one that it used. */
    void replaceUse(IbvObject user, IbvObject before, IbvObject after) {
        user.used.set(user.used.indexOf(before), after);
        before.users--;
        after.users++;
    }

    /** Closes an object unless it is closed, and returns it; or throws and leaves it open. */
    IbvObject close(IbvObject object) {
        if (!object.closed) {
            String obstacle = object.users > 0 ? "it is still used by " + usersOf(object) : object.obstacleToClosing();
            if (obstacle != null) {
                throw new VerbsException(Errno.EBUSY, object + " cannot close: " + obstacle);
            }
            int errno = destroy(object);
            if (errno != 0) {
                object.closed = false;
                throw object.refusalToClose(errno);
            }
        }
        return object;
    }

    private int destroy(IbvObject object) {
        object.closed = true;
        int errno = object.destroy();
        // EIO says that the adapter has been removed, and the kernel has destroyed all its objects.
        if (errno != 0 && errno != Errno.EIO.value()) {
            return errno;
        }
        forget(object);
        return 0;
    }

    private void forget(IbvObject object) {
        open.remove(object);
        events.forget(object);
        object.used.forEach(other -> other.users--);
        object.release();
    }

    /** Closes all. A region can be newer than a window that is bound to it, so that may take more than one round. */
    void closeAll() {
        for (int before = -1; before != open.size(); ) {
            before = open.size();
            for (IbvObject object : List.copyOf(open.reversed())) {
                if (object.users == 0) {
                    destroy(object);
                }
            }
        }
        // Closing the context makes the kernel free what the adapter would not.
        for (IbvObject object : List.copyOf(open.reversed())) {
            destroy(object);
            if (open.contains(object)) {
                forget(object);
            }
        }
    }

    private String usersOf(IbvObject used) {
        List<String> names = open.stream()
                .filter(object -> object.used.contains(used))
                .map(IbvObject::toString)
                .toList();
        int more = names.size() - MAX_NAMED;
        return more <= 0
                ? String.join(", ", names)
                : String.join(", ", names.subList(0, MAX_NAMED)) + " and " + more + " more";
    }
}
