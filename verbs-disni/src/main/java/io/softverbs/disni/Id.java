package io.softverbs.disni;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmId;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ServiceAddress;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** DiSNI's connection id. It has no device, and so no real id, until it is bound or given a peer. */
final class Id extends RdmaCmId {
    private final EventQueue queue;
    private volatile @Nullable ConnectionId real;
    private volatile int listeningPort;
    private volatile boolean disconnecting;

    Id(EventQueue queue) throws IOException {
        super(queue, null);
        this.queue = queue;
        ps = RdmaCm.RDMA_PS_TCP;
    }

    boolean hasDevice() {
        return real != null;
    }

    void attach(Context context) {
        attach(context, context.channel.createId());
    }

    private void attach(Context context, ConnectionId id) {
        setVerbs(context);
        setPort_num((byte) 1);
        real = id;
        id.setContext(this);
    }

    ConnectionId real() {
        ConnectionId id = real;
        if (id == null) {
            throw new VerbsException(Errno.EINVAL, "the id has no device yet: call bindAddr or resolveAddr first");
        }
        return id;
    }

    Context context() {
        return (Context) verbs;
    }

    void hold(IbvQP queuePair) {
        setQp(queuePair);
    }

    void startListening(int backlog) {
        real().listen(backlog);
        ServiceAddress address = real().localAddress();
        listeningPort = address.port();
        context().listeningPorts.add(listeningPort);
        Reports.LOG.log(
                Level.INFO,
                "listening on port " + address.port() + " of "
                        + context().device.name());
    }

    void startDisconnecting() {
        disconnecting = true;
        real().disconnect();
    }

    void destroy() {
        synchronized (this) {
            close();
        }
        queue.forget(this);
        if (hasDevice()) {
            context().listeningPorts.remove(listeningPort);
            real().close();
        }
    }

    /** Passes an event to the queue of its id, or for a request to that of its listener. */
    static void deliver(ConnectionEvent event) {
        ConnectionId owner = Objects.requireNonNullElse(event.listener(), event.id());
        try {
            ((Id) Objects.requireNonNull(owner.context())).onEvent(event);
        } catch (VerbsException | IOException e) {
            Reports.LOG.log(Level.DEBUG, "dropped the event " + event + ", whose id has gone: " + e.getMessage());
        }
    }

    private synchronized void onEvent(ConnectionEvent event) throws IOException {
        boolean isRequest = event.type() == ConnectionEvent.Type.CONNECT_REQUEST;
        if (!isOpen()) {
            event.id().close();
        } else if (isRequest) {
            Id request = new Id(queue);
            request.attach(context(), event.id());
            queue.add(event, this, request);
        } else {
            Reports.LOG.log(levelOf(event), event.toString());
            queue.add(event, null, this);
        }
    }

    /** DiSNI's endpoints ignore every failure and wait on, so only the log tells the user of one. */
    private Level levelOf(ConnectionEvent event) {
        return switch (event.type()) {
            case ADDR_ERROR, ROUTE_ERROR, CONNECT_ERROR, UNREACHABLE, REJECTED, DEVICE_REMOVAL -> Level.WARNING;
            case DISCONNECTED -> disconnecting ? Level.DEBUG : Level.INFO;
            default -> Level.DEBUG;
        };
    }
}
