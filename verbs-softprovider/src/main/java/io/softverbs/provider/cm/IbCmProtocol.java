package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.api.rules.IdState;
import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.RocePort;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes connections on RoCE, in CM messages over QP 1: it keeps the ports, and finds the session of each message. */
public final class IbCmProtocol implements CmProtocol, RocePort.ManagementReceiver {
    private static final int FIRST_FREE_PORT = 32_768;
    private static final int FREE_PORTS = 32_768;
    private static final int MAX_REMEMBERED = 4096;
    private static final int MAX_OWNERLESS = 65_536;

    final Hca hca;

    /** The established connections, by the queue pair at their far end. */
    final Map<IbConnection.RemoteQueuePair, IbConnection> established = new HashMap<>();

    private final RocePort port;
    private final NetworkAddresses addresses;
    private final Map<Long, CmId> services = new HashMap<>();
    private final Map<Integer, IbCmSession> sessions = new HashMap<>();
    private final Map<Request, IbCmSession> requests = new HashMap<>();
    private final Map<Request, Mad> lastAnswers = new BoundedMap<>(MAX_REMEMBERED);
    private final Set<IbCmSession> ownerless = new LinkedHashSet<>();
    private boolean closed;

    /** Identifies a request: its sender, and the communication ID that the sender gave it. */
    private record Request(Peer peer, int id) {}

    /** The port must be told to hand its management datagrams to this object. */
    public IbCmProtocol(Hca hca, RocePort port, NetworkAddresses addresses) {
        this.hca = hca;
        this.port = port;
        this.addresses = addresses;
    }

    static long serviceId(PortSpace space, int portNumber) {
        return (long) space.value() << 16 | portNumber;
    }

    @Override
    public int privateDataLimit(PortSpace space, Step step) {
        if (space == PortSpace.UDP) {
            return (step == Step.CONNECT ? Mad.Kind.SIDR_REQ : Mad.Kind.SIDR_REP).privateBytes();
        }
        return (step == Step.CONNECT ? Mad.Kind.REQ : step == Step.ACCEPT ? Mad.Kind.REP : Mad.Kind.REJ).privateBytes();
    }

    @Override
    public int bind(CmId id, int portNumber) {
        if (portNumber == 0) {
            return bindToConnect(id);
        }
        CmId holder = services.putIfAbsent(serviceId(id.space, portNumber), id);
        if (holder != null) {
            throw new VerbsException(
                    Errno.EADDRINUSE,
                    "another id has port " + portNumber + " of the " + id.space + " space on " + hca.name()
                            + ": the one at " + holder.local + " that " + holder.state.description);
        }
        return portNumber;
    }

    @Override
    public int bindToConnect(CmId id) {
        int start = hca.random().nextInt(FREE_PORTS);
        for (int i = 0; i < FREE_PORTS; i++) {
            int portNumber = FIRST_FREE_PORT + (start + i) % FREE_PORTS;
            if (services.putIfAbsent(serviceId(id.space, portNumber), id) == null) {
                return portNumber;
            }
        }
        throw new VerbsException(
                Errno.EADDRNOTAVAIL, "all " + FREE_PORTS + " free ports of " + hca.name() + " are taken");
    }

    @Override
    public void onListening(CmId id) {
        addresses.addListener(serviceId(id.space, id.local().port()), port.address());
    }

    @Override
    public void unbind(CmId id) {
        if (id.local == null) {
            return;
        }
        long service = serviceId(id.space, id.local.port());
        if (services.remove(service, id)) {
            addresses.removeListener(service, port.address());
        }
    }

    private @Nullable CmId listenerOf(long serviceId) {
        CmId id = services.get(serviceId);
        return id != null && id.state == IdState.LISTENING ? id : null;
    }

    /** An alias names this device if it listens on the port, and else any other of the fabric that does. */
    @Override
    public ServiceAddress locate(PortSpace space, ServiceAddress remote) {
        if (remote.lid() != 0 || !addresses.isAlias(remote.host())) {
            return remote;
        }
        long service = serviceId(space, remote.port());
        Peer found = listenerOf(service) == null ? addresses.findListener(service) : null;
        if (found == null) {
            found = port.address();
        }
        return new ServiceAddress(found.gid().toInetAddress(), remote.port(), found.lid());
    }

    @Override
    public CmSession connect(CmId id, LocalParameters parameters) {
        Peer peer = Peer.ofLid(Gid.of(id.remote().host()), id.remote().lid());
        return id.space == PortSpace.TCP
                ? IbConnection.initiate(this, peer, id, parameters)
                : ServiceLookup.initiate(this, peer, id, parameters);
    }

    Mad.IpHeader ipHeader(CmId id, Peer peer) {
        return new Mad.IpHeader(port.gid(), id.local().port(), peer.gid());
    }

    void send(Peer peer, int trafficClass, Mad mad) {
        port.sendManagement(peer, trafficClass, mad.bytes());
    }

    /** Sends the answer to a message that has no session, in the traffic class that the message names, if any. */
    private void answer(Peer sender, Mad message, Mad answer) {
        send(sender, message.kind == Mad.Kind.REQ ? message.get(MadField.REQ_TRAFFIC_CLASS) : 0, answer);
    }

    /** Returns what this end knows of why a peer has not answered, as the end of a sentence. */
    String explainSilence(Peer peer, long silentNanos) {
        String local = port.findLocalCause(peer, silentNanos);
        return local != null ? ": " + local : describeLimitation();
    }

    /** Returns a clause that says why other stacks may drop this port's packets, or an empty string. */
    String describeLimitation() {
        return port.limitation().isEmpty() ? "" : "; also, " + port.limitation();
    }

    /** Gives a session a communication ID that nobody can guess, and a transaction ID. */
    void register(IbCmSession session) {
        do {
            session.localId = hca.random().nextInt();
        } while (session.localId == 0 || sessions.putIfAbsent(session.localId, session) != null);
        session.transaction = Integer.toUnsignedLong(session.localId);
    }

    /** Registers the session that answers a request. */
    void register(IbCmSession session, Mad request) {
        register(session);
        session.remoteId = request.get(MadField.LOCAL_ID);
        session.transaction = request.transaction();
        requests.put(new Request(session.peer, session.remoteId), session);
    }

    /** Forgets a session, except for what to answer if the peer's request comes again. */
    void finish(IbCmSession session, @Nullable Mad lastAnswer) {
        session.stopWaiting();
        sessions.remove(session.localId, session);
        ownerless.remove(session);
        Request request = new Request(session.peer, session.remoteId);
        if (requests.remove(request, session) && lastAnswer != null) {
            lastAnswers.put(request, lastAnswer);
        }
    }

    /** Lets a session finish after its id has closed. If there are too many such, the oldest is given up. */
    void keepAfterClose(IbCmSession session) {
        ownerless.add(session);
        if (ownerless.size() > MAX_OWNERLESS) {
            finish(ownerless.iterator().next(), null);
        }
    }

    @Override
    public void onDatagram(ByteBuffer buffer, int offset, int length, Peer sender) {
        if (closed) {
            return;
        }
        Mad mad = Mad.decode(buffer, offset, length);
        if (mad == null) {
            hca.counters().increment(Counter.DROP_MALFORMED);
        } else if (mad.kind.isRequest()) {
            onRequest(sender, mad);
        } else {
            IbCmSession session =
                    sessions.get(mad.get(mad.kind == Mad.Kind.SIDR_REP ? MadField.LOCAL_ID : MadField.REMOTE_ID));
            if (session == null && mad.kind == Mad.Kind.REJ) {
                // A peer that gives up before the REP knows only its own communication ID.
                session = requests.get(new Request(sender, mad.get(MadField.LOCAL_ID)));
            }
            if (session != null && session.peer.equals(sender)) {
                session.onMessage(mad);
            } else {
                onUnmatched(sender, mad);
            }
        }
    }

    /**
     * Handles a message of no known session. The CM answers a DREQ even then, since the first DREP may have been lost,
     * and rejects a REP as stale; either sender would otherwise go on resending.
     */
    void onUnmatched(Peer sender, Mad mad) {
        hca.counters().increment(Counter.DROP_STALE);
        if (mad.kind == Mad.Kind.DREQ) {
            answer(sender, mad, IbConnection.disconnectReply(mad));
        } else if (mad.kind == Mad.Kind.REP) {
            answer(sender, mad, IbConnection.rejection(mad, RejectReason.STALE));
        }
    }

    private void onRequest(Peer sender, Mad mad) {
        Request request = new Request(sender, mad.get(MadField.LOCAL_ID));
        IbCmSession session = requests.get(request);
        Mad lastAnswer = lastAnswers.get(request);
        if (session == null && lastAnswer == null) {
            onNewRequest(sender, mad);
            return;
        }
        hca.counters().increment(Counter.CM_DUPLICATES);
        if (session != null) {
            session.onRepeatedRequest();
        } else if (lastAnswer != null) {
            answer(sender, mad, lastAnswer);
        }
    }

    private void onNewRequest(Peer sender, Mad mad) {
        boolean connects = mad.kind == Mad.Kind.REQ;
        CmId listener = listenerOf(mad.getLong(connects ? MadField.REQ_SERVICE_ID : MadField.SIDR_REQ_SERVICE_ID));
        Mad.IpHeader ends = mad.ipHeader();
        RejectReason problem = connects ? checkRequest(mad, sender) : null;
        if (listener == null || listener.space != (connects ? PortSpace.TCP : PortSpace.UDP)) {
            refuse(sender, mad, RejectReason.NO_LISTENER);
        } else if (problem != null) {
            refuse(sender, mad, problem);
        } else if (ends == null || !listener.admitsRequest()) {
            refuse(sender, mad, RejectReason.REFUSED);
        } else {
            ServiceAddress source = new ServiceAddress(sender.gid().toInetAddress(), ends.sourcePort(), sender.lid());
            if (connects) {
                IbConnection.respond(this, sender, mad, listener, source);
            } else {
                ServiceLookup.respond(this, sender, mad, listener, source);
            }
        }
    }

    private @Nullable RejectReason checkRequest(Mad request, Peer sender) {
        Gid source = new Gid(request.getLong(MadField.REQ_LOCAL_GID_HIGH), request.getLong(MadField.REQ_LOCAL_GID_LOW));
        Gid target =
                new Gid(request.getLong(MadField.REQ_REMOTE_GID_HIGH), request.getLong(MadField.REQ_REMOTE_GID_LOW));
        int mtu = request.get(MadField.REQ_MTU);
        if (request.get(MadField.REQ_TRANSPORT) != ConnectionTerms.RC) {
            return RejectReason.BAD_TRANSPORT;
        }
        if (!source.equals(sender.gid()) || !target.equals(port.gid())) {
            return RejectReason.BAD_GID;
        }
        return mtu < Mtu.MTU_256.value() || mtu > port.mtu().value() ? RejectReason.BAD_MTU : null;
    }

    private void refuse(Peer sender, Mad request, RejectReason reason) {
        hca.counters().increment(Counter.DROP_REFUSED);
        answer(
                sender,
                request,
                request.kind == Mad.Kind.REQ
                        ? IbConnection.rejection(request, reason)
                        : ServiceLookup.answer(
                                request,
                                reason == RejectReason.NO_LISTENER ? ServiceLookup.NO_SERVICE : ServiceLookup.REFUSED));
    }

    @Override
    public void close() {
        for (IbCmSession session : List.copyOf(sessions.values())) {
            finish(session, null);
        }
        closed = true;
    }
}
