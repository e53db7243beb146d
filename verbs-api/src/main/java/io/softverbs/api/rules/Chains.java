package io.softverbs.api.rules;

import io.softverbs.api.Errno;
import io.softverbs.api.PostTask;
import io.softverbs.api.QueuePair;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkRequest;
import java.util.List;
import java.util.function.UnaryOperator;

/** What the posting of send and of receive chains has in common. */
public final class Chains {
    private Chains() {}

    /** Returns the number of requests in a chain, or throws EINVAL if it has no end. */
    @SuppressWarnings("ReferenceEquality") // requests have identity
    public static int length(WorkRequest<?> first) {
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
    public static void requireCapacity(Object owner, int length, int capacity) {
        if (length > capacity) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    "the chain can never fit, because the queue of " + owner + " holds " + capacity
                            + " requests; nothing was posted");
        }
    }

    /** Adds the request and its place to a refusal. */
    public static VerbsException place(VerbsException refusal, WorkRequest<?> request, int index, int length) {
        return new VerbsException(
                refusal.errno(),
                refusal.rawErrno(),
                request + " (request " + (index + 1) + " of " + length + " in the chain) was refused: "
                        + refusal.explanation(),
                request);
    }

    /** Posts a list of tasks to the queue pairs that {@code own} lets pass. A refusal names its task. */
    public static void postTasks(List<PostTask> tasks, UnaryOperator<QueuePair> own) {
        for (int index = 0; index < tasks.size(); index++) {
            PostTask task = tasks.get(index);
            try {
                if (task.requests() instanceof SendRequest sends) {
                    own.apply(task.queuePair()).postSend(sends);
                } else {
                    own.apply(task.queuePair()).postReceive((ReceiveRequest) task.requests());
                }
            } catch (VerbsException e) {
                throw new VerbsException(
                        e.errno(),
                        e.rawErrno(),
                        "in task " + (index + 1) + " of " + tasks.size() + ", " + e.explanation(),
                        e.badRequest() != null ? e.badRequest() : task.requests());
            }
        }
    }
}
