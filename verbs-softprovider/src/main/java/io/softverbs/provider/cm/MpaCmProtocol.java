package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.iwarp.Mpa;
import io.softverbs.provider.link.StreamNetwork;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes connections on iWARP, where a port is a TCP port and a handshake is an MPA session. */
public final class MpaCmProtocol implements CmProtocol {
    // The socket opens before the id has a backlog, so the id enforces that itself.
    private static final int SOCKET_BACKLOG = Integer.MAX_VALUE;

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
    public CmSession connect(CmId id, Offer offer) {
        unbind(id);
        InetSocketAddress remote =
                new InetSocketAddress(id.remote().host(), id.remote().port());
        MpaHandshake handshake = new MpaHandshake(true);
        handshake.owner = id;
        handshake.session = mpa.connect(
                id.local().port(), remote, queuePairOf(offer), termsOf(offer), offer.timeoutNanos(), handshake);
        return handshake;
    }

    private Mpa.Observer onRequest(CmId listener, Mpa.Session session) {
        MpaHandshake handshake = new MpaHandshake(false);
        handshake.session = session;
        if (listener.state == CmId.State.LISTENING && listener.admitsRequest()) {
            InetSocketAddress peer = session.remoteAddress();
            handshake.owner = listener.onRequest(
                    ServiceAddress.of(peer.getAddress(), peer.getPort()), parametersOf(session), handshake);
        } else {
            session.reject(new byte[0]);
        }
        return handshake;
    }

    private Qp queuePairOf(Offer offer) {
        return Objects.requireNonNull(hca.findQueuePair(offer.queuePairNumber()));
    }

    private static Mpa.Terms termsOf(Offer offer) {
        return new Mpa.Terms(offer.privateData(), offer.responderResources(), offer.initiatorDepth());
    }

    private static ConnectionParameters parametersOf(Mpa.Session session) {
        Mpa.Terms terms = session.peerTerms();
        return new ConnectionParameters()
                .privateData(terms.privateData())
                .responderResources(terms.initiatorDepth())
                .initiatorDepth(terms.responderResources());
    }

    @Override
    public void close() {
        // Each socket and session has gone with its id.
    }

    private final class MpaHandshake implements CmSession, Mpa.Observer {
        private final boolean active;
        private boolean unanswered;
        private @Nullable CmId owner;
        private Mpa.@Nullable Session session;

        MpaHandshake(boolean active) {
            this.active = active;
            unanswered = !active;
        }

        private CmId id() {
            return Objects.requireNonNull(owner);
        }

        private Mpa.Session session() {
            return Objects.requireNonNull(session);
        }

        @Override
        public void accept(Offer offer) {
            unanswered = false;
            session().accept(queuePairOf(offer), termsOf(offer));
        }

        @Override
        public void reject(byte[] privateData) {
            unanswered = false;
            session().reject(privateData);
        }

        @Override
        public void disconnect() {
            session().close();
            onDisconnected("this side disconnected");
        }

        @Override
        public void close() {
            if (unanswered) {
                reject(new byte[0]);
            } else {
                session().close();
            }
        }

        @Override
        public void onEstablished() {
            if (active) {
                id().local = id().manager.addressOf(session().localAddress().getPort());
            }
            if (id().state != CmId.State.ESTABLISHED) {
                id().onEstablished(active ? parametersOf(session()) : new ConnectionParameters());
            }
        }

        @Override
        public void onRejected() {
            id().onRejected(ConnectionEvent.REFUSED, session().peerTerms().privateData(), Reason.REFUSED.text);
        }

        @Override
        public void onFailed(Errno errno, String reason) {
            if (id().state == CmId.State.ESTABLISHED) {
                onDisconnected(reason);
            } else if (errno == Errno.ECONNREFUSED) {
                id().onRejected(ConnectionEvent.NO_LISTENER, new byte[0], Reason.NO_LISTENER.text);
            } else if (errno == Errno.ETIMEDOUT || errno == Errno.EHOSTUNREACH) {
                id().onUnreachable(errno, reason);
            } else {
                id().onError(errno, reason);
            }
        }

        /** TCP delivers nothing after its close, so there is no time to wait out. */
        @Override
        public void onDisconnected(String reason) {
            id().onDisconnected(0, reason);
            id().onTimewaitExit();
        }
    }
}
