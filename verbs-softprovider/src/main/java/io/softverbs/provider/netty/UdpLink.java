package io.softverbs.provider.netty;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.BoundedMap;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** RoCEv2's UDP: one socket on the device's address, and one more for each multicast group that it has joined. */
final class UdpLink implements PacketLink {
    // Those of a DC write with an immediate. Allowing more would refuse an MTU that Linux asks for on the same link.
    private static final int MOST_HEADER_BYTES = 44;
    private static final int IPV4_AND_UDP_BYTES = 28;
    private static final int IPV6_AND_UDP_BYTES = 48;

    // One turn at a socket stops here, so that acknowledgements leave while the peer still has packets on their way.
    private static final int MIN_BYTES_PER_TURN = 32 * 1024;
    private static final int TURNS_PER_BUFFER = 32;
    private static final int PACKETS_PER_TURN = 64;

    // After this much the sockets are read, so that sending cannot starve receiving.
    private static final int BYTES_PER_CYCLE = 512 * 1024;
    // Leaving the selector and coming back takes two system calls, so only a busy socket does so.
    private static final int READS_BEFORE_SUSPENDING = 256;

    private static final long RETRY_NANOS = 1_000_000;
    private static final long STUCK_NANOS = 10_000_000;
    private static final long STUCK_AGAIN_WITHIN_NANOS = 100_000_000;

    private static final int MAX_SEND_FAILURES = 256;

    private record SendFailure(long time, String reason) {}

    private final Map<Peer, SendFailure> sendFailures = new BoundedMap<>(MAX_SEND_FAILURES);
    private final Outbox outbox;
    private final Engine engine;

    private final NettyIo io;
    private final Counters counters;
    private final NetworkInterface link;
    private final Routes routes;
    private final int receiveBuffer;
    private final Mtu mtu;
    private final Datagram inbox = new Datagram();
    private final Icrc icrc = new Icrc();
    private final Map<Gid, Inlet> groups = new HashMap<>();
    private final Peer address;
    private final LinkTraits traits;
    private final Timer retry = new Timer() {
        @Override
        protected void expire() {
            retryBlockedSocket();
        }
    };

    private Inlet own;
    private boolean closed;
    private int roomInCycle = BYTES_PER_CYCLE;
    private boolean refusedRoom;
    private boolean receivedUnsignaled;
    private long runsSentAtRetry = -1;
    private long stuckSince;
    private long replacedAt = -STUCK_AGAIN_WITHIN_NANOS;
    private @Nullable PacketReceiver receiver;

    UdpLink(NettyIo io, InetSocketAddress address, int receiveBuffer, Engine engine, Counters counters) {
        this.io = io;
        this.engine = engine;
        this.counters = counters;
        this.receiveBuffer = receiveBuffer == 0 ? UdpSocket.USEFUL_BUFFER_BYTES : receiveBuffer;
        link = Sockets.interfaceOf(address.getAddress());
        routes = new Routes(link);
        Peer wanted = new Peer(Gid.of(address.getAddress()), address.getPort());
        try {
            mtu = largestMtu(link.getMTU(), wanted.gid().isIpv4());
            own = new Inlet(wanted);
        } catch (IOException e) {
            throw Sockets.refusal(
                    "UDP", address, e, "use :0 for any free port, as in roce:" + new Peer(wanted.gid(), 0));
        }
        this.address = own.address;
        traits = new LinkTraits(true, true, own.socket.receiveCapacity());
        outbox = new Outbox(io, own.socket, own.address, routes, counters);
        outbox.onFailure((destination, reason) -> sendFailures.put(destination, new SendFailure(engine.now(), reason)));
    }

    /** Returns the largest MTU whose packets fit an interface's frames with every header that they can have. */
    static Mtu largestMtu(int interfaceMtu, boolean ipv4) {
        if (interfaceMtu <= 0) {
            // Windows gives its loopback interface no MTU.
            return Mtu.MTU_4096;
        }
        int headers = (ipv4 ? IPV4_AND_UDP_BYTES : IPV6_AND_UDP_BYTES) + MOST_HEADER_BYTES + Icrc.BYTES;
        int room = Math.max(Mtu.MTU_256.bytes(), Math.min(Mtu.MTU_4096.bytes(), interfaceMtu - headers));
        return Mtu.ofBytes(Integer.highestOneBit(room));
    }

    @Override
    public Peer address() {
        return address;
    }

    @Override
    public Mtu mtu() {
        return mtu;
    }

    @Override
    public LinkTraits traits() {
        return traits;
    }

    @Override
    public boolean reaches(Gid destination) {
        return destination.isIpv4() == address.gid().isIpv4();
    }

    @Override
    public int receivedMarking() {
        return UNKNOWN_MARKING;
    }

    @Override
    public void start(PacketReceiver receiver) {
        this.receiver = receiver;
    }

    @Override
    public int room(Peer destination) {
        int room = outbox.isBlocked() ? 0 : Math.max(0, roomInCycle);
        refusedRoom |= room == 0;
        return room;
    }

    /** Returns the socket on the device's address, which every poll must read, since the selector may ignore it. */
    SocketOwner ownSocket() {
        return own;
    }

    boolean hasGroups() {
        return !groups.isEmpty();
    }

    boolean hasRoomToOffer() {
        return refusedRoom && !outbox.isBlocked() && !closed;
    }

    /** The sockets have been read, so senders may go on. Returns 1 if any was waiting. */
    int offerRoom() {
        roomInCycle = BYTES_PER_CYCLE;
        if (!hasRoomToOffer() || receiver == null) {
            return 0;
        }
        refusedRoom = false;
        receiver.onRoom();
        return 1;
    }

    void flush() {
        outbox.flush();
        if (outbox.isBlocked() && !retry.isArmed() && !closed) {
            engine.arm(retry, RETRY_NANOS);
        }
    }

    /**
     * Linux charges the socket for packets that wait for a neighbour to answer ARP, for three seconds if it never does.
     * A few silent neighbours thus block all peers. So a socket that takes nothing is replaced, and keeps those packets.
     */
    private void retryBlockedSocket() {
        outbox.flush();
        long now = engine.now();
        if (!outbox.isBlocked() || outbox.runsSent() != runsSentAtRetry) {
            runsSentAtRetry = outbox.runsSent();
            stuckSince = now;
        } else if (own.closed || now - stuckSince >= STUCK_NANOS || now - replacedAt < STUCK_AGAIN_WITHIN_NANOS) {
            replacedAt = now;
            replaceSocket();
        }
    }

    private void replaceSocket() {
        if (!own.closed) {
            // What the old socket has received would be lost with it.
            for (int turn = 0; turn < TURNS_PER_BUFFER && own.read() > 0; turn++) {
                outbox.flush();
            }
            outbox.suspend();
            own.close();
        }
        try {
            own = new Inlet(address);
            outbox.resume(own.socket);
        } catch (IOException e) {
            if (io.log().admits()) {
                io.log()
                        .warn("the socket " + address + " could not be opened again, and is tried anew: "
                                + e.getMessage());
            }
        }
    }

    @Override
    public ByteBuffer claim(Peer destination, int length) {
        roomInCycle -= length + PACKET_OVERHEAD;
        return outbox.claim(destination, length);
    }

    @Override
    public int claimedIndex() {
        return outbox.claimedIndex();
    }

    @Override
    public void mark(int marking) {
        outbox.mark(marking);
    }

    @Override
    public void commit() {
        outbox.commit(false);
    }

    @Override
    public void commitUnsignaled() {
        outbox.commit(true);
    }

    @Override
    public boolean receivedUnsignaled() {
        return receivedUnsignaled;
    }

    @Override
    public void join(Gid group) {
        try {
            if (!groups.containsKey(group)) {
                groups.put(group, new Inlet(new Peer(group, Peer.ROCE_PORT)));
            }
        } catch (IOException e) {
            throw new VerbsException(
                    Errno.EADDRNOTAVAIL,
                    "the group " + group + " cannot be joined on UDP port " + Peer.ROCE_PORT + " of " + link.getName()
                            + ": " + e.getMessage());
        }
    }

    @Override
    public void leave(Gid group) {
        Inlet inlet = groups.remove(group);
        if (inlet != null) {
            inlet.close();
        }
    }

    @Override
    public @Nullable String sendFailure(Peer destination, long since) {
        SendFailure failure = sendFailures.get(destination);
        return failure != null && failure.time() >= since ? failure.reason() : null;
    }

    @Override
    public String limitation() {
        return own.socket.limitation();
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            engine.remove(retry);
            outbox.flush();
            outbox.suspend();
            groups.values().forEach(Inlet::close);
            groups.clear();
            own.close();
        }
    }

    /** A socket, and the address that packets read from it were sent to. */
    private final class Inlet extends SocketOwner {
        final UdpSocket socket;
        final Peer address;
        private final int bytesPerTurn;
        private boolean streaming;
        private int reads;

        Inlet(Peer wanted) throws IOException {
            socket = io.newUdpSocket(
                    new UdpSocket.Settings(routes.to(wanted).address(), link, receiveBuffer), inbox, this);
            address = new Peer(wanted.gid(), socket.port());
            bytesPerTurn = Math.max(MIN_BYTES_PER_TURN, socket.receiveCapacity() / TURNS_PER_BUFFER);
        }

        /** After a quiet spell it reads once, so that a lone message does not wait for a read that finds nothing. */
        @Override
        int read() {
            int packets = 0;
            int bytes = 0;
            try {
                do {
                    InetSocketAddress sender = socket.receive();
                    if (sender == null) {
                        break;
                    }
                    bytes += inbox.length;
                    packets += deliver(routes.from(sender));
                } while (streaming && bytes < bytesPerTurn && packets < PACKETS_PER_TURN && !closed);
            } catch (IOException e) {
                io.log().warn("the socket " + address + " could not be read: " + e.getMessage());
            }
            streaming = packets > 0;
            if (streaming && equals(own) && !closed && ++reads % READS_BEFORE_SUSPENDING == 0) {
                socket.suspendSelecting();
            }
            return packets;
        }

        /** Hands over the packets of one read, and returns how many they were. */
        private int deliver(Peer source) {
            int segment = Math.max(1, inbox.segmentSize);
            int last = Math.max(0, inbox.length - 1) / segment;
            int lastOffset = last * segment;
            int remaining = last + 1;
            if (TrailingAck.isAck(inbox.buffer, lastOffset, inbox.length - lastOffset)) {
                int flags = TrailingAck.takeFlags(inbox.buffer, lastOffset);
                routes.to(source).setTakesTrailingAck((flags & TrailingAck.OFFERED) != 0);
                if ((flags & TrailingAck.COMES_FIRST) != 0) {
                    deliver(lastOffset, TrailingAck.BYTES - Icrc.BYTES, source, last);
                    remaining--;
                }
            }
            for (int index = 0; index < remaining && !closed; index++) {
                int offset = index * segment;
                deliver(offset, Math.min(segment, inbox.length - offset) - Icrc.BYTES, source, index);
            }
            return last + 1;
        }

        private void deliver(int offset, int length, Peer source, int index) {
            if (length < Icrc.MIN_PACKET || length > MAX_PACKET) {
                counters.increment(Counter.DROP_MALFORMED);
            } else if (!icrc.matchesAny(inbox.buffer, offset, length, source, address, index)) {
                counters.increment(Counter.DROP_BAD_ICRC);
                if (io.log().admits()) {
                    io.log()
                            .warn("a packet from " + source
                                    + " has a wrong ICRC: it is damaged, is not RoCE, or has passed through NAT");
                }
            } else if (receiver != null) {
                receivedUnsignaled = UnsignaledHint.take(inbox.buffer, offset)
                        && routes.to(source).isLoopback();
                if (TrailingAck.isAck(inbox.buffer, offset, length + Icrc.BYTES)) {
                    routes.to(source).setTakesUnsignaledHint(receivedUnsignaled);
                }
                receiver.onPacket(inbox.buffer, offset, length, source, address.gid());
            }
        }

        void close() {
            if (!closed) {
                closed = true;
                socket.close();
            }
        }
    }
}
