package io.softverbs.provider.sim;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The link of one simulated RoCE device. It has a bounded send queue, which empties at the network's bandwidth. */
final class SimulatedLink implements PacketLink {

    private final PacketNetwork network;
    private final Medium medium;
    private final Peer address;
    private final Counters counters;
    private final LinkTraits traits;
    private final int queueBytes;
    private final Set<Gid> groups = new HashSet<>();
    private final Timer drained = new Timer() {
        @Override
        protected void expire() {
            sentAtOnce = 0;
            if (receiver != null) {
                receiver.onRoom();
            }
        }
    };

    private @Nullable PacketReceiver receiver;
    private Peer claimedDestination;
    private byte[] claimed = {};
    private int marking;
    private int receivedMarking;

    // What it has sent at one instant. That fills the queue even if the bandwidth has no limit.
    private long instant;
    private int sentAtOnce;

    /** A full network still lets it answer each packet that it gets, or the sender would time out. */
    private int answersAllowed;

    private boolean awaitsNetwork;
    private boolean closed;

    SimulatedLink(PacketNetwork network, Medium medium, Peer address, Counters counters) {
        this.network = network;
        this.medium = medium;
        this.address = address;
        this.counters = counters;
        traits = medium.drawTraits();
        queueBytes = medium.drawQueueBytes();
        claimedDestination = address;
    }

    boolean hasJoined(Gid group) {
        return groups.contains(group);
    }

    void count(Counter counter) {
        counters.increment(counter);
    }

    void receive(Peer from, Peer to, byte[] datagram, int sendersMarking) {
        ByteBuffer buffer = ByteBuffer.wrap(datagram);
        int length = datagram.length - Icrc.BYTES;
        if (!network.icrc.matches(buffer, 0, length, from, to, 0)) {
            counters.increment(Counter.DROP_BAD_ICRC);
        } else if (receiver != null) {
            receivedMarking = sendersMarking;
            allowAnswer();
            receiver.onPacket(buffer, 0, length, from, to.gid());
        }
    }

    private void allowAnswer() {
        startInstant();
        answersAllowed++;
        network.reserve(1);
        if (awaitsNetwork) {
            callBackSoon();
        }
    }

    void onNetworkRoom() {
        awaitsNetwork = false;
        callBackSoon();
    }

    private void callBackSoon() {
        if (!closed && !drained.isArmed()) {
            medium.engine.arm(drained, 0);
        }
    }

    private void startInstant() {
        if (instant != medium.engine.now()) {
            instant = medium.engine.now();
            sentAtOnce = 0;
            answersAllowed = 0;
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
    public LinkTraits traits() {
        return traits;
    }

    @Override
    public boolean reaches(Gid destination) {
        return destination.isIpv4() || destination.isMulticast();
    }

    @Override
    public void start(PacketReceiver receiver) {
        this.receiver = receiver;
    }

    @Override
    public int room(Peer destination) {
        if (drained.isArmed()) {
            return 0;
        }
        startInstant();
        int packets = Math.max(network.room(), answersAllowed);
        if (packets <= 0) {
            if (!awaitsNetwork) {
                awaitsNetwork = true;
                counters.increment(Counter.NETWORK_FULL_WAITS);
                network.awaitRoom(this);
            }
            return 0;
        }
        long room = queueBytes - Math.max(sentAtOnce, medium.backlogBytes(address.gid()));
        if (room > 0) {
            return (int) Math.min(room, (long) packets * (Icrc.MIN_PACKET + Icrc.BYTES));
        }
        // It calls back while half the queue is left, so that the wire is never idle.
        medium.engine.arm(drained, medium.backlogNanos(address.gid()) / 2);
        return 0;
    }

    @Override
    public ByteBuffer claim(Peer destination, int length) {
        claimedDestination = destination;
        claimed = new byte[length + Icrc.BYTES];
        return ByteBuffer.wrap(claimed);
    }

    @Override
    public int claimedIndex() {
        return 0;
    }

    @Override
    public void mark(int newMarking) {
        marking = newMarking;
    }

    @Override
    public int receivedMarking() {
        return receivedMarking;
    }

    @Override
    public void commit() {
        sentAtOnce += claimed.length;
        if (answersAllowed > 0 && instant == medium.engine.now()) {
            answersAllowed--;
            network.reserve(-1);
        }
        if (!closed) {
            network.send(address, claimedDestination, claimed, marking);
        }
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
        closed = true;
        medium.engine.remove(drained);
        network.detach(address);
    }
}
