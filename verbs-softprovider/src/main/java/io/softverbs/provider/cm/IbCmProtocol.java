package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.RocePort;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes connections on RoCE, in CM messages over QP 1: it keeps the ports, and finds the exchange of each message. */
public final class IbCmProtocol implements CmProtocol, RocePort.ManagementReceiver {
    private static final int FIRST_FREE_PORT = 32_768;
    private static final int FREE_PORTS = 32_768;
    private static final int MAX_REMEMBERED = 4096;
    private static final int MAX_ORPHANS = 65_536;

    final Hca hca;

    /** The established connections, by the queue pair at their far end. */
    final Map<IbConnection.FarEnd, IbConnection> established = new HashMap<>();

    private final RocePort port;
    private final NetworkAddresses addresses;
    private final Map<Long, CmId> services = new HashMap<>();
    private final Map<Integer, Exchange> exchanges = new HashMap<>();
    private final Map<Request, Exchange> requests = new HashMap<>();
    private final Map<Request, Mad> lastAnswers = new LinkedHashMap<>();
    private final Set<Exchange> orphans = new LinkedHashSet<>();
    private boolean closed;

    /** What tells a peer's request from every other. */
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
        if (services.putIfAbsent(serviceId(id.space, portNumber), id) != null) {
            throw new VerbsException(
                    Errno.EADDRINUSE,
                    "another id has port " + portNumber + " of the " + id.space + " space on " + hca.name());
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
        return id != null && id.state == CmId.State.LISTENING ? id : null;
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
    public CmSession connect(CmId id, Offer offer) {
        Peer peer = Peer.ofLid(Gid.of(id.remote().host()), id.remote().lid());
        return id.space == PortSpace.TCP ? IbConnection.ask(this, peer, id, offer) : Lookup.ask(this, peer, id, offer);
    }

    Mad.Addressing addressing(CmId id, Peer peer) {
        return new Mad.Addressing(port.gid(), id.local().port(), peer.gid());
    }

    void send(Peer peer, Mad mad) {
        port.sendManagement(peer, mad.bytes());
    }

    /** Gives an exchange a number that nobody can guess, and a transaction. */
    void register(Exchange exchange) {
        do {
            exchange.localId = hca.random().nextInt();
        } while (exchange.localId == 0 || exchanges.putIfAbsent(exchange.localId, exchange) != null);
        exchange.transaction = Integer.toUnsignedLong(exchange.localId);
    }

    /** Registers the exchange that answers a request. */
    void register(Exchange exchange, Mad request) {
        register(exchange);
        exchange.remoteId = request.get(Field.LOCAL_ID);
        exchange.transaction = request.transaction();
        requests.put(new Request(exchange.peer, exchange.remoteId), exchange);
    }

    /** Forgets an exchange, except for what to answer if the peer's request comes again. */
    void finish(Exchange exchange, @Nullable Mad lastAnswer) {
        exchange.stopWaiting();
        exchanges.remove(exchange.localId, exchange);
        orphans.remove(exchange);
        Request request = new Request(exchange.peer, exchange.remoteId);
        if (requests.remove(request, exchange) && lastAnswer != null) {
            lastAnswers.put(request, lastAnswer);
            if (lastAnswers.size() > MAX_REMEMBERED) {
                lastAnswers.remove(lastAnswers.keySet().iterator().next());
            }
        }
    }

    /** Keeps an exchange whose id has closed, at the cost of the oldest such if there are too many. */
    void adoptOrphan(Exchange exchange) {
        orphans.add(exchange);
        if (orphans.size() > MAX_ORPHANS) {
            finish(orphans.iterator().next(), null);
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
            Exchange exchange =
                    exchanges.get(mad.get(mad.kind == Mad.Kind.SIDR_REP ? Field.LOCAL_ID : Field.REMOTE_ID));
            if (exchange == null && mad.kind == Mad.Kind.REJ) {
                // A peer that gives up before the REP knows only its own number.
                exchange = requests.get(new Request(sender, mad.get(Field.LOCAL_ID)));
            }
            if (exchange != null && exchange.peer.equals(sender)) {
                exchange.onMessage(mad);
            } else {
                onStray(sender, mad);
            }
        }
    }

    /** Answers a message of no known exchange if its sender would otherwise go on waiting. */
    void onStray(Peer sender, Mad mad) {
        hca.counters().increment(Counter.DROP_STALE);
        if (mad.kind == Mad.Kind.DREQ) {
            send(sender, IbConnection.farewell(mad));
        } else if (mad.kind == Mad.Kind.REP) {
            send(sender, IbConnection.rejection(mad, Reason.STALE));
        }
    }

    private void onRequest(Peer sender, Mad mad) {
        Request request = new Request(sender, mad.get(Field.LOCAL_ID));
        Exchange exchange = requests.get(request);
        Mad lastAnswer = lastAnswers.get(request);
        if (exchange == null && lastAnswer == null) {
            onNewRequest(sender, mad);
            return;
        }
        hca.counters().increment(Counter.CM_DUPLICATES);
        if (exchange != null) {
            exchange.onRepeatedRequest();
        } else if (lastAnswer != null) {
            send(sender, lastAnswer);
        }
    }

    private void onNewRequest(Peer sender, Mad mad) {
        boolean connects = mad.kind == Mad.Kind.REQ;
        CmId listener = listenerOf(mad.getLong(connects ? Field.REQ_SERVICE_ID : Field.SIDR_REQ_SERVICE_ID));
        Mad.Addressing ends = mad.addressing();
        Reason fault = connects ? faultIn(mad, sender) : null;
        if (listener == null || listener.space != (connects ? PortSpace.TCP : PortSpace.UDP)) {
            refuse(sender, mad, Reason.NO_LISTENER);
        } else if (fault != null) {
            refuse(sender, mad, fault);
        } else if (ends == null || !listener.admitsRequest()) {
            refuse(sender, mad, Reason.REFUSED);
        } else {
            ServiceAddress source = new ServiceAddress(sender.gid().toInetAddress(), ends.sourcePort(), sender.lid());
            if (connects) {
                IbConnection.receive(this, sender, mad, listener, source);
            } else {
                Lookup.receive(this, sender, mad, listener, source);
            }
        }
    }

    private @Nullable Reason faultIn(Mad request, Peer sender) {
        Gid source = new Gid(request.getLong(Field.REQ_LOCAL_GID_HIGH), request.getLong(Field.REQ_LOCAL_GID_LOW));
        Gid target = new Gid(request.getLong(Field.REQ_REMOTE_GID_HIGH), request.getLong(Field.REQ_REMOTE_GID_LOW));
        int mtu = request.get(Field.REQ_MTU);
        if (request.get(Field.REQ_TRANSPORT) != ConnectionTerms.RC) {
            return Reason.BAD_TRANSPORT;
        }
        if (!source.equals(sender.gid()) || !target.equals(port.gid())) {
            return Reason.BAD_GID;
        }
        return mtu < Mtu.MTU_256.value() || mtu > port.mtu().value() ? Reason.BAD_MTU : null;
    }

    private void refuse(Peer sender, Mad request, Reason reason) {
        hca.counters().increment(Counter.DROP_REFUSED);
        send(
                sender,
                request.kind == Mad.Kind.REQ
                        ? IbConnection.rejection(request, reason)
                        : Lookup.answer(request, reason == Reason.NO_LISTENER ? Lookup.NO_SERVICE : Lookup.REFUSED));
    }

    @Override
    public void close() {
        for (Exchange exchange : List.copyOf(exchanges.values())) {
            finish(exchange, null);
        }
        closed = true;
    }
}
