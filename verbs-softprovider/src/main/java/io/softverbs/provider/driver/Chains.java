package io.softverbs.provider.driver;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkRequest;

/** What the posting of send and of receive chains has in common. */
final class Chains {
    private Chains() {}

    /** Returns the number of requests in a chain, or throws EINVAL if it has no end. */
    @SuppressWarnings("ReferenceEquality") // requests have identity
    static int length(WorkRequest<?> first) {
        int length = 1;
        // A loop comes back to the mark, which moves on at each power of two.
        WorkRequest<?> mark = first;
        for (WorkRequest<?> request = first.next(); request != null; request = request.next()) {
            if (request == mark) {
                throw new VerbsException(
                        Errno.EINVAL,
                        "the chain loops: next() leads back to " + request + ", so nothing was posted",
                        first);
            }
            if (Integer.bitCount(++length) == 1) {
                mark = request;
            }
        }
        return length;
    }

    /** Throws ENOMEM for a chain that an empty queue would not hold, since trying again could never help. */
    static void requireCapacity(Resource owner, int length, int capacity) {
        if (length > capacity) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    "the chain can never fit, because the queue of " + owner + " holds " + capacity
                            + " requests; nothing was posted");
        }
    }

    /** Adds the request and its place to a refusal. */
    static VerbsException place(VerbsException refusal, WorkRequest<?> request, int index, int length) {
        return new VerbsException(
                refusal.errno(),
                request + " (request " + (index + 1) + " of " + length + " in the chain) was refused: "
                        + refusal.explanation(),
                request);
    }
}
