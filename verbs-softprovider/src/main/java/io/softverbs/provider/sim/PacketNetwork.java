package io.softverbs.provider.sim;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket.Fate;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.tap.CapturedPacket;
import io.softverbs.provider.tap.PacketObservers;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Carries RoCE packets, each with its whole ICRC, and decides the fate of each as it is sent. */
final class PacketNetwork {
    private static final int MAX_IN_FLIGHT = 1 << 16;
    // That of a socket on most hosts, so that senders pace themselves as they would there.
    private static final int RECEIVE_CAPACITY = 212_992;
    private static final int LOWER_HEADERS = 14 + 20 + 8;
    // The ICRC leaves out this byte of the BTH, which switches may change.
    private static final int VARIANT_BYTE = 4;
    private static final long MIN_REORDERING_NANOS = 10_000;

    double loss;
    double duplication;
    double reordering;
    double corruption;

    private final Medium medium;
    private final PacketObservers watchers;
    private final Icrc icrc = new Icrc();
    private final Map<Peer, Link> links = new LinkedHashMap<>();
    private int inFlight;

    PacketNetwork(Medium medium, PacketObservers watchers) {
        this.medium = medium;
        this.watchers = watchers;
    }

    PacketLink attach(Peer address, Counters counters) {
        Link link = new Link(address, counters);
        links.put(address, link);
        return link;
    }

    /** Sends a packet that is followed by room for its ICRC. */
    void send(Peer from, Peer to, byte[] datagram) {
        icrc.append(ByteBuffer.wrap(datagram), 0, datagram.length - Icrc.BYTES, from, to, 0);
        CapturedPacket frame = watchers.isEmpty()
                ? null
                : CapturedPacket.ofRoce(
                        medium.engine.now(), from, to, true, Arrays.copyOf(datagram, datagram.length - Icrc.BYTES));
        boolean reachable =
                to.gid().isMulticast() || (links.containsKey(to) && !medium.separates(from.gid(), to.gid()));
        Fault fault = frame == null || !reachable ? null : watchers.strike(frame);
        Fate fate = !reachable ? Fate.UNREACHABLE : fault != null ? fault.fate() : drawFate();
        if (inFlight >= MAX_IN_FLIGHT) {
            fate = Fate.DROPPED;
        }
        if (frame != null) {
            watchers.show(frame.with(fate));
        }
        long transit = medium.transit(from.gid(), LOWER_HEADERS + datagram.length);
        switch (fate) {
            case PASSED -> launch(from, to, datagram, transit);
            case CORRUPTED -> launch(from, to, flipBit(datagram), transit);
            case DELAYED -> launch(from, to, datagram, transit + (fault == null ? lag() : Engine.nanos(fault.delay())));
            case DUPLICATED -> {
                launch(from, to, datagram, transit);
                launch(from, to, datagram, transit + (fault == null ? lag() : 0));
            }
            case DROPPED, UNREACHABLE -> countDrop(from, fate);
        }
    }

    private void countDrop(Peer from, Fate fate) {
        Link sender = links.get(from);
        if (sender != null && fate == Fate.DROPPED) {
            sender.counters.increment(Counter.DROP_INJECTED);
        }
    }

    private Fate drawFate() {
        if (medium.chance(loss)) {
            return Fate.DROPPED;
        }
        if (medium.chance(corruption)) {
            return Fate.CORRUPTED;
        }
        if (medium.chance(duplication)) {
            return Fate.DUPLICATED;
        }
        return medium.chance(reordering) ? Fate.DELAYED : Fate.PASSED;
    }

    /** Up to two round trips, so that a packet can be overtaken by what its own absence causes. */
    private long lag() {
        return 1 + medium.random.nextLong(Math.max(MIN_REORDERING_NANOS, 4 * medium.delayNanos));
    }

    private byte[] flipBit(byte[] datagram) {
        int index = medium.random.nextInt(datagram.length - 1);
        datagram[index < VARIANT_BYTE ? index : index + 1] ^= (byte) (1 << medium.random.nextInt(Byte.SIZE));
        return datagram;
    }

    private void launch(Peer from, Peer to, byte[] datagram, long nanos) {
        inFlight++;
        medium.engine.arm(
                new Timer() {
                    @Override
                    protected void expire() {
                        inFlight--;
                        land(from, to, datagram);
                    }
                },
                nanos);
    }

    private void land(Peer from, Peer to, byte[] datagram) {
        if (!to.gid().isMulticast()) {
            Link link = links.get(to);
            if (link != null) {
                link.receive(from, to, datagram);
            }
            return;
        }
        for (Link member : links.values()) {
            if (member.groups.contains(to.gid()) && !medium.separates(from.gid(), member.address.gid())) {
                member.receive(from, to, datagram);
            }
        }
    }

    private final class Link implements PacketLink {
        private final Peer address;
        private final Counters counters;
        private final Set<Gid> groups = new HashSet<>();
        private @Nullable PacketReceiver receiver;
        private Peer claimedDestination;
        private byte[] claimed = {};

        Link(Peer address, Counters counters) {
            this.address = address;
            this.counters = counters;
            claimedDestination = address;
        }

        void receive(Peer from, Peer to, byte[] datagram) {
            ByteBuffer buffer = ByteBuffer.wrap(datagram);
            int length = datagram.length - Icrc.BYTES;
            if (!icrc.matches(buffer, 0, length, from, to, 0)) {
                counters.increment(Counter.DROP_BAD_ICRC);
            } else if (receiver != null) {
                receiver.onPacket(buffer, 0, length, from, to.gid());
            }
        }

        @Override
        public Peer address() {
            return address;
        }

        @Override
        public Mtu mtu() {
            return Mtu.MTU_4096;
        }

        @Override
        public int receiveCapacity() {
            return RECEIVE_CAPACITY;
        }

        @Override
        public void start(PacketReceiver receiver) {
            this.receiver = receiver;
        }

        /** Always: a sender that is told no tries again at once, and the virtual clock would never move. */
        @Override
        public boolean hasRoom() {
            return true;
        }

        @Override
        public ByteBuffer claim(Peer destination, int length) {
            claimedDestination = destination;
            claimed = new byte[length + Icrc.BYTES];
            return ByteBuffer.wrap(claimed);
        }

        @Override
        public void commit() {
            send(address, claimedDestination, claimed);
        }

        @Override
        public void join(Gid group) {
            groups.add(group);
        }

        @Override
        public void leave(Gid group) {
            groups.remove(group);
        }

        @Override
        public String limitation() {
            return "";
        }

        @Override
        public void close() {
            links.remove(address);
        }
    }
}
