package io.softverbs.provider.sim;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.Listener;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.StreamNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The simulated TCP of all iWARP devices: who listens where, and how connections come about. */
final class SimulatedTcp {
    private static final long SYN_INTERVAL_NANOS = 1_000_000_000;
    private static final int SYN_TRIES = 127;
    private static final int FIRST_FREE_PORT = 32_768;
    private static final int MAX_PORT = 0xFFFF;

    final Medium medium;
    int bufferBytes = 128 * 1024;

    private final Map<Gid, Host> hosts = new LinkedHashMap<>();

    /** The hosts that have crashed and are not back yet, with the streams that they had. */
    private final Map<Gid, List<SimulatedStream>> crashed = new HashMap<>();

    SimulatedTcp(Medium medium) {
        this.medium = medium;
    }

    Host attach(InetAddress address) {
        Host host = new Host(address);
        hosts.put(host.gid, host);
        crashed.getOrDefault(host.gid, List.of()).forEach(SimulatedStream::onRestart);
        crashed.remove(host.gid);
        return host;
    }

    void crash(Gid gid) {
        Host host = hosts.remove(gid);
        if (host != null) {
            crashed.put(gid, List.copyOf(host.streams));
            host.streams.forEach(SimulatedStream::crash);
        }
    }

    @Nullable
    Host find(Gid gid) {
        return hosts.get(gid);
    }

    /** Lets what a partition held up arrive; with {@code stalls}, also ends stalls and the faults still to come. */
    void resume(boolean stalls) {
        for (Host host : hosts.values()) {
            if (stalls) {
                host.plan(null, 0);
            }
            for (SimulatedStream stream : host.streams) {
                stream.resume(stalls);
            }
        }
    }

    /** One device's TCP. */
    final class Host implements StreamNetwork {
        final Gid gid;
        final Set<SimulatedStream> streams = new LinkedHashSet<>();

        /** What happens to the stream that carries the byte after the next {@link #bytesBeforeFault}. */
        @Nullable
        StreamFault fault;

        long bytesBeforeFault;

        private final InetAddress address;
        private final LinkTraits traits = medium.drawTraits();
        private final Map<Integer, Consumer<ByteStream>> acceptors = new HashMap<>();
        private final Set<Integer> connectingPorts = new HashSet<>();
        private int nextPort = FIRST_FREE_PORT;

        private Host(InetAddress address) {
            this.address = address;
            gid = Gid.of(address);
        }

        void plan(@Nullable StreamFault newFault, long afterBytes) {
            fault = newFault;
            bytesBeforeFault = afterBytes;
        }

        @Override
        public LinkTraits traits() {
            return traits;
        }

        @Override
        public InetAddress address() {
            return address;
        }

        @Override
        public Listener listen(int port, int backlog, Consumer<ByteStream> acceptor) {
            int bound = bind(port);
            acceptors.put(bound, acceptor);
            return new Listener() {
                @Override
                public int port() {
                    return bound;
                }

                @Override
                public void close() {
                    acceptors.remove(bound, acceptor);
                }
            };
        }

        private int bind(int port) {
            if (port != 0) {
                if (isTaken(port)) {
                    throw new VerbsException(
                            Errno.EADDRINUSE,
                            "TCP port " + port + " of " + address.getHostAddress() + " is in use; 0 picks a free one");
                }
                return port;
            }
            for (int tried = FIRST_FREE_PORT; tried <= MAX_PORT; tried++) {
                int candidate = nextPort;
                nextPort = nextPort == MAX_PORT ? FIRST_FREE_PORT : nextPort + 1;
                if (!isTaken(candidate)) {
                    return candidate;
                }
            }
            throw new VerbsException(Errno.EADDRNOTAVAIL, address.getHostAddress() + " has no free TCP port");
        }

        private boolean isTaken(int port) {
            return acceptors.containsKey(port) || connectingPorts.contains(port);
        }

        @Override
        public ByteStream connect(int localPort, InetSocketAddress remote) {
            int port = bind(localPort);
            connectingPorts.add(port);
            SimulatedStream stream =
                    new SimulatedStream(SimulatedTcp.this, this, new InetSocketAddress(address, port), remote);
            long delay = medium.delay(gid, Gid.of(remote.getAddress()));
            medium.expectArrival(delay);
            medium.engine.arm(new Syn(stream), delay);
            return stream;
        }

        void forget(SimulatedStream stream) {
            streams.remove(stream);
            connectingPorts.remove(stream.localAddress().getPort());
        }

        @Override
        public void close() {
            acceptors.clear();
            for (SimulatedStream stream : List.copyOf(streams)) {
                stream.close();
            }
            hosts.remove(gid);
        }
    }

    /** A connection attempt, which is repeated for as long as Linux would while a partition is in its way. */
    private final class Syn extends Timer {
        private final SimulatedStream client;
        private int tries;

        Syn(SimulatedStream client) {
            this.client = client;
        }

        @Override
        protected void expire() {
            if (client.isClosed()) {
                return;
            }
            InetSocketAddress remote = client.remoteAddress();
            Host host = hosts.get(Gid.of(remote.getAddress()));
            String name = remote.getAddress().getHostAddress();
            Consumer<ByteStream> acceptor = host == null ? null : host.acceptors.get(remote.getPort());
            if (host == null && !crashed.containsKey(Gid.of(remote.getAddress()))) {
                client.refuse(Errno.EHOSTUNREACH, "the simulation has no iWARP device at " + name);
            } else if (host == null
                    || medium.separates(client.host.gid, host.gid)
                    || medium.separates(host.gid, client.host.gid)) {
                if (++tries < SYN_TRIES) {
                    medium.engine.arm(this, SYN_INTERVAL_NANOS);
                } else {
                    String why = host == null ? "has crashed" : "is partitioned off";
                    client.refuse(Errno.ETIMEDOUT, name + " did not answer, since it " + why);
                }
            } else if (acceptor == null) {
                client.refuse(Errno.ECONNREFUSED, "nothing listens at " + name + ":" + remote.getPort());
            } else {
                SimulatedStream server = new SimulatedStream(
                        SimulatedTcp.this, host, /* local= */ remote, /* remote= */ client.localAddress());
                client.establish(server);
                acceptor.accept(server);
            }
        }
    }
}
