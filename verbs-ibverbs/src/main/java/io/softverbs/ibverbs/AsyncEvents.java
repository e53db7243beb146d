package io.softverbs.ibverbs;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Errno;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader.AsyncEventEntry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Fetches a device's asynchronous events, and finds the object that each names. */
final class AsyncEvents implements EventThread.Source {
    private static final int MAX_WAITING = 4096;

    final EventQueue<AsyncEvent> queue;
    private final IbvDevice device;
    private final Map<Long, IbvObject> byPointer = new ConcurrentHashMap<>();
    private final AtomicLong lost = new AtomicLong();
    private boolean closed;

    AsyncEvents(IbvDevice device, EventThread thread) {
        this.device = device;
        queue = new EventQueue<>("the device " + device.name(), thread, this);
    }

    void expectFrom(IbvObject object) {
        byPointer.put(object.pointer, object);
    }

    /** Drops the events of an object that has been destroyed. */
    synchronized void forget(IbvObject object) {
        if (byPointer.remove(object.pointer, object)) {
            queue.remove(event -> event.source().equals(object));
        }
    }

    /** Returns how many events were dropped because too many waited. */
    long lost() {
        return lost.get();
    }

    @Override
    public synchronized boolean fetch() {
        if (closed) {
            return false;
        }
        try (Scratch scratch = new Scratch()) {
            long entry = scratch.allocate(AsyncEventEntry.STRUCT);
            int status;
            while ((status = CFunction.IBV_GET_ASYNC_EVENT.status(device.context.pointer, entry)) == 0) {
                try {
                    deliver(entry);
                } finally {
                    CFunction.IBV_ACK_ASYNC_EVENT.call(entry);
                }
            }
            return status == Errno.EAGAIN.value();
        }
    }

    private void deliver(long entry) {
        for (AsyncEvent.Type type : AsyncEvent.Type.values()) {
            Object source = type.value() == AsyncEventEntry.EVENT_TYPE.get(entry) ? sourceOf(type, entry) : null;
            if (source != null) {
                AsyncEvent event = new AsyncEvent(type, source, source + " " + describe(type));
                if (source instanceof IbvObject object) {
                    object.onEvent(event);
                }
                if (!queue.add(event, MAX_WAITING)) {
                    lost.incrementAndGet();
                }
            }
        }
    }

    private @Nullable Object sourceOf(AsyncEvent.Type type, long entry) {
        return switch (type) {
            case DEVICE_FATAL -> device;
            case PORT_ACTIVE, PORT_ERR, LID_CHANGE, PKEY_CHANGE, SM_CHANGE, CLIENT_REREGISTER, GID_CHANGE ->
                AsyncEventEntry.PORT_NUM.get(entry) == device.port.number ? device : null;
            default -> byPointer.get(AsyncEventEntry.OBJECT.get(entry));
        };
    }

    private static String describe(AsyncEvent.Type type) {
        return switch (type) {
            case CQ_ERR -> "overran or failed; it must hold a completion for every request that can report to it";
            case QP_FATAL -> "failed in a way that no completion can report";
            case QP_REQ_ERR, DCT_REQ_ERR ->
                "refused an invalid request of its peer, such as one that its access flags do not allow";
            case QP_ACCESS_ERR, DCT_ACCESS_ERR, DCT_KEY_VIOLATION ->
                "refused a request of its peer, whose key, range or right was wrong for the memory here";
            case COMM_EST -> "got its first packet in RTR";
            case SQ_DRAINED -> "has finished the sends that it had started";
            case QP_LAST_WQE_REACHED -> "is in ERR, and takes no more from its shared receive queue";
            case SRQ_LIMIT_REACHED -> "has fewer receives left than its limit";
            case SRQ_ERR -> "failed for good";
            case DEVICE_FATAL -> "failed or was removed; all that is left to do is to close it";
            case PORT_ACTIVE -> "has its port up";
            case PORT_ERR -> "has its port down";
            case LID_CHANGE -> "has a new LID, which its peers must be told";
            case PKEY_CHANGE -> "has a changed table of partition keys";
            case SM_CHANGE -> "has another subnet manager";
            case CLIENT_REREGISTER -> "is asked by the subnet manager to join its groups again";
            case GID_CHANGE -> "has a changed table of GIDs; if its own has gone, open it again";
        };
    }

    synchronized void close() {
        closed = true;
        queue.close();
    }
}
