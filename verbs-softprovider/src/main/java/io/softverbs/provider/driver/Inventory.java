package io.softverbs.provider.driver;

import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.hca.Hca;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** The open objects of a device, which of them use which, and how many there are. Guarded by the engine's lock. */
final class Inventory {
    private static final int MAX_NAMED = 4;

    private final Hca hca;
    private final int[] counts = new int[Limit.values().length];
    private @Nullable Resource newest;
    private long registeredBytes;

    Inventory(Hca hca) {
        this.hca = hca;
    }

    /** Throws unless the device works and has room for one more object of a kind, and the objects that it will use are open. */
    void requireRoom(Limit limit, @Nullable Resource... used) {
        for (Resource other : used) {
            if (other != null) {
                other.requireOpen();
            }
        }
        requireAlive();
        int count = limit == Limit.MAX_QP ? hca.queuePairCount() : counts[limit.ordinal()];
        if (count >= hca.profile().limit(limit)) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    hca.name() + " has reached its " + limit + " of "
                            + hca.profile().limit(limit));
        }
    }

    /** Throws ENOMEM unless the profile lets a region of that many bytes take the place of one of {@code replaced}. */
    void requireRegistrable(long bytes, long replaced) {
        long others = registeredBytes - replaced;
        long most = hca.profile().maxRegisteredBytes();
        if (bytes > most - others) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    bytes + " bytes cannot be registered: " + hca.name() + " has " + others
                            + " registered, and its profile allows " + most
                            + " (max_registered_bytes, which stands for ulimit -l)");
        }
    }

    void countRegistered(long change) {
        registeredBytes += change;
    }

    void requireAlive() {
        if (hca.isDead()) {
            throw new VerbsException(Errno.EIO, hca.name() + " was killed; all that is left to do is to close it");
        }
    }

    /** Adds a new object, which keeps open those that it uses. Nulls among those are skipped. */
    <T extends Resource> T add(T resource, @Nullable Resource... used) {
        List<Resource> present = new ArrayList<>(used.length);
        for (Resource other : used) {
            if (other != null && !present.contains(other)) {
                present.add(other);
                other.users++;
            }
        }
        resource.used = present.toArray(new Resource[0]);
        resource.older = newest;
        if (newest != null) {
            newest.newer = resource;
        }
        newest = resource;
        count(resource, 1);
        return resource;
    }

    private void count(Resource resource, int change) {
        Limit quota = resource.quota();
        if (quota != null) {
            counts[quota.ordinal()] += change;
        }
    }

    void destroy(Resource resource) {
        resource.closed = true;
        resource.release();
        hca.events().forget(resource);
        for (Resource other : resource.used) {
            other.users--;
        }
        count(resource, -1);
        if (resource.newer == null) {
            newest = resource.older;
        } else {
            resource.newer.older = resource.older;
        }
        if (resource.older != null) {
            resource.older.newer = resource.newer;
        }
        resource.older = null;
        resource.newer = null;
    }

    void destroyAll() {
        while (newest != null) {
            destroy(newest);
        }
    }

    /** Returns the open objects, oldest first. */
    List<Resource> toList() {
        List<Resource> all = new ArrayList<>();
        for (Resource resource = newest; resource != null; resource = resource.older) {
            all.add(resource);
        }
        Collections.reverse(all);
        return all;
    }

    String nameUsersOf(Resource used) {
        StringJoiner names = new StringJoiner(", ");
        int named = 0;
        for (Resource resource : toList()) {
            if (Arrays.asList(resource.used).contains(used) && named++ < MAX_NAMED) {
                names.add(resource.toString());
            }
        }
        return names + (named > MAX_NAMED ? " and " + (named - MAX_NAMED) + " more" : "");
    }
}
