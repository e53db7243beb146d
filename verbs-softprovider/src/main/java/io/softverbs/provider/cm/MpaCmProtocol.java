package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.api.rules.IdState;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.iwarp.Mpa;
import io.softverbs.provider.link.StreamNetwork;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes connections on iWARP, where a port is a TCP port and MPA's request and reply set a connection up. */
public final class MpaCmProtocol implements CmProtocol {
    // The socket opens before the id has a backlog, so the id enforces that itself.
    private static final int SOCKET_BACKLOG = Integer.MAX_VALUE;
    private static final String PORT_MAPPER_HINT = "; if the server runs on an iWARP adapter, iwpmd may have moved it"
            + " to another TCP port, so stop iwpmd there or connect to that port";

    private final Hca hca;
    private final Mpa mpa;
    private final NetworkAddresses addresses;
    private final Map<CmId, StreamNetwork.Listener> sockets = new HashMap<>();

    public MpaCmProtocol(Hca hca, Mpa mpa, NetworkAddresses addresses) {
        this.hca = hca;
        this.mpa = mpa;
        this.addresses = addresses;
    }

    @Override
    public int privateDataLimit(PortSpace space, Step step) {
        return Mpa.MAX_PRIVATE_DATA;
    }

    /** Only a listening socket holds a TCP port, so a bound id has one, and refuses requests until it listens. */
    @Override
    public int bind(CmId id, int port) {
        StreamNetwork.Listener socket = mpa.listen(port, SOCKET_BACKLOG, session -> onRequest(id, session));
        sockets.put(id, socket);
        return socket.port();
    }

    @Override
    public int bindToConnect(CmId id) {
        return 0;
    }

    @Override
    public void unbind(CmId id) {
        StreamNetwork.Listener socket = sockets.remove(id);
        if (socket != null) {
            socket.close();
        }
    }

    @Override
    public ServiceAddress locate(PortSpace space, ServiceAddress remote) {
        if (remote.lid() != 0) {
            throw new VerbsException(Errno.EINVAL, remote + " has the LID " + remote.lid() + "; on iWARP it must be 0");
        }
        return addresses.isAlias(remote.host()) ? ServiceAddress.of(mpa.address(), remote.port()) : remote;
    }

    @Override
    public CmSession connect(CmId id, LocalParameters parameters) {
        InetSocketAddress remote =
                new InetSocketAddress(id.remote().host(), id.remote().port());
        int localPort = id.local().port();
        MpaCmSession session = new MpaCmSession(true);
        session.owner = id;
        // The listening socket that holds a bound port must give way to the one that connects from it.
        boolean bound = sockets.containsKey(id);
        unbind(id);
        try {
            session.mpaSession = mpa.connect(
                    localPort, remote, queuePairOf(parameters), toMpa(parameters), parameters.timeoutNanos(), session);
        } catch (VerbsException refusal) {
            if (bound) {
                bindAgain(id, localPort, refusal);
            }
            throw refusal;
        }
        session.mpaSession().setTrafficClass(parameters.trafficClass());
        return session;
    }

    private void bindAgain(CmId id, int port, VerbsException refusal) {
        try {
            bind(id, port);
        } catch (VerbsException alsoRefused) {
            refusal.addSuppressed(alsoRefused);
        }
    }

    private Mpa.Observer onRequest(CmId listener, Mpa.Request request) {
        MpaCmSession session = new MpaCmSession(false);
        session.unanswered = request;
        session.mpaSession = request;
        if (listener.state == IdState.LISTENING && listener.admitsRequest()) {
            InetSocketAddress peer = request.remoteAddress();
            session.owner = listener.onRequest(
                    ServiceAddress.of(peer.getAddress(), peer.getPort()), parametersOf(request), session);
        } else {
            request.reject(new byte[0]);
        }
        return session;
    }

    private Qp queuePairOf(LocalParameters parameters) {
        return Objects.requireNonNull(hca.findQueuePair(parameters.queuePairNumber()));
    }

    private static Mpa.Parameters toMpa(LocalParameters parameters) {
        return new Mpa.Parameters(
                parameters.privateData(), parameters.responderResources(), parameters.initiatorDepth());
    }

    private static ConnectionParameters parametersOf(Mpa.Session session) {
        Mpa.Parameters parameters = session.peerParameters();
        return new ConnectionParameters()
                .privateData(parameters.privateData())
                .responderResources(parameters.initiatorDepth())
                .initiatorDepth(parameters.responderResources());
    }

    @Override
    public void close() {
        // Each socket and session has gone with its id.
    }

    private final class MpaCmSession implements CmSession, Mpa.Observer {
        private final boolean active;
        private Mpa.@Nullable Request unanswered;
        private @Nullable CmId owner;
        private Mpa.@Nullable Session mpaSession;

        MpaCmSession(boolean active) {
            this.active = active;
        }

        private CmId id() {
            return Objects.requireNonNull(owner);
        }

        private Mpa.Session mpaSession() {
            return Objects.requireNonNull(mpaSession);
        }

        private Mpa.Request takeRequest() {
            Mpa.Request request = Objects.requireNonNull(unanswered);
            unanswered = null;
            return request;
        }

        @Override
        public void accept(LocalParameters parameters) {
            mpaSession().setTrafficClass(parameters.trafficClass());
            takeRequest().accept(queuePairOf(parameters), toMpa(parameters));
        }

        @Override
        public void reject(byte[] privateData) {
            takeRequest().reject(privateData);
        }

        @Override
        public void disconnect() {
            mpaSession().close();
            onDisconnected("this side disconnected");
        }

        @Override
        public void close() {
            if (unanswered != null) {
                reject(new byte[0]);
            } else {
                mpaSession().close();
            }
        }

        @Override
        public void onEstablished() {
            if (active) {
                id().local = id().manager.addressOf(mpaSession().localAddress().getPort());
            }
            if (id().state != IdState.ESTABLISHED) {
                id().onEstablished(active ? parametersOf(mpaSession()) : new ConnectionParameters());
            }
        }

        @Override
        public void onRejected() {
            id().onRejected(
                            ConnectionEvent.REFUSED,
                            mpaSession().peerParameters().privateData(),
                            RejectReason.REFUSED.text);
        }

        @Override
        public void onFailed(Errno errno, String reason) {
            if (id().state == IdState.ESTABLISHED) {
                onDisconnected(reason);
            } else if (errno == Errno.ECONNREFUSED) {
                id().onRejected(ConnectionEvent.NO_LISTENER, new byte[0], explainNoListener());
            } else if (errno == Errno.ETIMEDOUT || errno == Errno.EHOSTUNREACH) {
                id().onUnreachable(errno, reason);
            } else {
                id().onError(errno, reason);
            }
        }

        private String explainNoListener() {
            boolean ownHost = id().remote().host().equals(mpa.address());
            return RejectReason.NO_LISTENER.text + (ownHost ? "" : PORT_MAPPER_HINT);
        }

        /** TCP delivers nothing after its close, so there is no time to wait out. */
        @Override
        public void onDisconnected(String reason) {
            id().onDisconnected(0, reason);
            id().onTimewaitExit();
        }
    }
}
