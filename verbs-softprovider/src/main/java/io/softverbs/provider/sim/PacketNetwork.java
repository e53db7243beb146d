package io.softverbs.provider.sim;

import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket.Fate;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.tap.CapturedPacket;
import io.softverbs.provider.tap.PacketObservers;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;

/** Carries RoCE packets, each with its whole ICRC, and decides the fate of each as it is sent. */
final class PacketNetwork {
    private static final int LOWER_HEADERS = 14 + 20 + 8;
    // The ICRC leaves out this byte of the BTH, which switches may change.
    private static final int VARIANT_BYTE = 4;
    private static final long MIN_REORDERING_NANOS = 10_000;

    double loss;
    double duplication;
    double reordering;
    double corruption;
    int maxInFlight = 1 << 16;

    private final Medium medium;
    private final PacketObservers watchers;
    final Icrc icrc = new Icrc();
    private final Map<Peer, SimulatedLink> links = new LinkedHashMap<>();
    private final Queue<SimulatedLink> awaitingRoom = new ArrayDeque<>();
    private final Timer roomOffer = new Timer() {
        @Override
        protected void expire() {
            offerRoom();
        }
    };
    private int inFlight;
    private int reserved;
    private long reservedAt;

    PacketNetwork(Medium medium, PacketObservers watchers) {
        this.medium = medium;
        this.watchers = watchers;
    }

    PacketLink attach(Peer address, Counters counters) {
        SimulatedLink link = new SimulatedLink(this, medium, address, counters);
        links.put(address, link);
        return link;
    }

    void detach(Peer address) {
        links.remove(address);
    }

    /** Makes a link lose all that it sends from now on. */
    void cutOff(Peer address) {
        SimulatedLink link = links.get(address);
        if (link != null) {
            link.close();
        }
    }

    /** Returns how many more packets may be in flight, besides the answers to those that have just arrived. */
    int room() {
        return maxInFlight - inFlight - (reservedAt == medium.engine.now() ? reserved : 0);
    }

    /** Keeps room for an answer during this instant, or with -1 uses that room. */
    void reserve(int packets) {
        reserved = (reservedAt == medium.engine.now() ? reserved : 0) + packets;
        reservedAt = medium.engine.now();
    }

    /** Calls a link back when there is room, after the links that asked before it. */
    void awaitRoom(SimulatedLink link) {
        awaitingRoom.add(link);
        offerRoomSoon();
    }

    private void offerRoomSoon() {
        if (!awaitingRoom.isEmpty() && !roomOffer.isArmed()) {
            medium.engine.arm(roomOffer, 1);
        }
    }

    /** An empty network wakes every link, since one that is woken may have nothing left to send. */
    private void offerRoom() {
        for (int left = inFlight == 0 ? awaitingRoom.size() : room(); left > 0 && !awaitingRoom.isEmpty(); left--) {
            awaitingRoom.remove().onNetworkRoom();
        }
    }

    /** Sends a packet that is followed by room for its ICRC. */
    void send(Peer from, Peer to, byte[] datagram, int marking) {
        icrc.append(ByteBuffer.wrap(datagram), 0, datagram.length - Icrc.BYTES, from, to, 0);
        CapturedPacket frame = watchers.isEmpty()
                ? null
                : CapturedPacket.ofRoce(
                        medium.engine.now(), from, to, true, Arrays.copyOf(datagram, datagram.length - Icrc.BYTES));
        boolean reachable =
                to.gid().isMulticast() || (links.containsKey(to) && !medium.separates(from.gid(), to.gid()));
        Fault fault = frame == null || !reachable ? null : watchers.strike(frame);
        Fate fate = !reachable ? Fate.UNREACHABLE : fault != null ? fault.fate() : drawFate(from, to);
        if (frame != null) {
            watchers.show(frame.with(fate));
        }
        long transit = medium.transit(from.gid(), to.gid(), LOWER_HEADERS + datagram.length);
        switch (fate) {
            case PASSED -> launch(from, to, datagram, marking, transit);
            case CORRUPTED -> launch(from, to, flipBit(datagram), marking, transit);
            case DELAYED ->
                launch(from, to, datagram, marking, transit + (fault == null ? lag() : Engine.nanos(fault.delay())));
            case DUPLICATED -> {
                launch(from, to, datagram, marking, transit);
                launch(from, to, datagram, marking, transit + (fault == null ? lag() : 0));
            }
            case DROPPED, UNREACHABLE -> countDrop(from, fate);
        }
    }

    private void countDrop(Peer from, Fate fate) {
        SimulatedLink sender = links.get(from);
        if (sender != null && fate == Fate.DROPPED) {
            sender.count(Counter.DROP_INJECTED);
        }
    }

    private Fate drawFate(Peer from, Peer to) {
        if (medium.chance(loss) || medium.loses(from.gid(), to.gid())) {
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

    private void launch(Peer from, Peer to, byte[] datagram, int marking, long nanos) {
        inFlight++;
        medium.expectArrival(nanos);
        medium.engine.arm(
                new Timer() {
                    @Override
                    protected void expire() {
                        inFlight--;
                        land(from, to, datagram, marking);
                        offerRoomSoon();
                    }
                },
                nanos);
    }

    private void land(Peer from, Peer to, byte[] datagram, int marking) {
        if (!to.gid().isMulticast()) {
            SimulatedLink link = links.get(to);
            if (link != null) {
                link.receive(from, to, datagram, marking);
            }
            return;
        }
        for (SimulatedLink member : links.values()) {
            if (member.hasJoined(to.gid())
                    && !medium.separates(from.gid(), member.address().gid())
                    && !medium.loses(from.gid(), member.address().gid())) {
                member.receive(from, to, datagram, marking);
            }
        }
    }
}
