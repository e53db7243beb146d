package io.softverbs.provider.tap;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.roce.Runs;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Shows a link's packets, loses a share of those that it sends, and applies aimed faults in both directions. */
public final class TappedLink implements PacketLink, PacketReceiver {
    private static final int MAX_DELAYED = 4096;

    private final Engine engine;
    private final Counters counters;
    private final PacketLink link;
    private final PacketObservers observers;
    private final double loss;
    private final SplittableRandom random;
    private final Set<DelayedPacket> delayed = new LinkedHashSet<>();
    private @Nullable PacketReceiver receiver;
    private @Nullable ByteBuffer claimed;
    private boolean passingLate;
    private int claimedAt;
    private int claimedLength;
    private Peer claimedDestination;

    public TappedLink(
            Engine engine, Counters counters, PacketLink link, PacketObservers observers, double loss, long seed) {
        this.engine = engine;
        this.counters = counters;
        this.link = link;
        this.observers = observers;
        this.loss = loss;
        random = new SplittableRandom(seed);
        claimedDestination = link.address();
    }

    @Override
    public void start(PacketReceiver receiver) {
        this.receiver = receiver;
        link.start(this);
    }

    @Override
    public ByteBuffer claim(Peer destination, int length) {
        ByteBuffer buffer = link.claim(destination, length);
        claimed = buffer;
        claimedAt = link.claimedIndex();
        claimedLength = length;
        claimedDestination = destination;
        return buffer;
    }

    @Override
    public int claimedIndex() {
        return link.claimedIndex();
    }

    @Override
    public void mark(int marking) {
        link.mark(marking);
    }

    @Override
    public void commit() {
        boolean lost = loss > 0 && random.nextDouble() < loss;
        if (!observers.isEmpty()) {
            byte[] data = new byte[claimedLength];
            Objects.requireNonNull(claimed).get(claimedAt, data);
            applyFaults(CapturedPacket.ofRoce(engine.now(), address(), claimedDestination, true, data), lost);
        } else if (lost) {
            counters.increment(Counter.DROP_INJECTED);
        } else {
            link.commit();
        }
    }

    @Override
    public void onPacket(ByteBuffer buffer, int offset, int length, Peer source, Gid destination) {
        // What the device sends to itself met the faults as it left.
        if (observers.isEmpty() || source.equals(address())) {
            Objects.requireNonNull(receiver).onPacket(buffer, offset, length, source, destination);
            return;
        }
        byte[] data = new byte[length];
        buffer.get(offset, data);
        applyFaults(
                CapturedPacket.ofRoce(
                        engine.now(), source, new Peer(destination, address().port()), false, data),
                false);
    }

    @Override
    public void onRun(ByteBuffer buffer, int offset, int length, int packets, Peer source, Gid destination) {
        Runs.split(buffer, offset, length, packets, source, destination, this);
    }

    private void applyFaults(CapturedPacket packet, boolean lost) {
        Fault fault = observers.strike(packet);
        WirePacket.Fate fate = fault != null ? fault.fate() : lost ? WirePacket.Fate.DROPPED : WirePacket.Fate.PASSED;
        if (fate == WirePacket.Fate.DELAYED && delayed.size() == MAX_DELAYED) {
            fate = WirePacket.Fate.DROPPED;
        }
        observers.show(packet.with(fate));
        if (!fate.arrives()) {
            counters.increment(Counter.DROP_INJECTED);
        } else if (fault != null && fate == WirePacket.Fate.DELAYED) {
            DelayedPacket timer = new DelayedPacket(packet);
            delayed.add(timer);
            engine.arm(timer, Engine.nanos(fault.delay()));
        } else {
            pass(packet);
            if (fate == WirePacket.Fate.DUPLICATED) {
                pass(packet);
            }
        }
    }

    private void pass(CapturedPacket packet) {
        byte[] data = packet.data();
        if (packet.isOutgoing()) {
            ByteBuffer buffer = link.claim(packet.to(), data.length);
            buffer.put(link.claimedIndex(), data);
            link.commit();
        } else {
            Objects.requireNonNull(receiver)
                    .onPacket(ByteBuffer.wrap(data), 0, data.length, packet.from(), packet.destination());
        }
    }

    @Override
    public Peer address() {
        return link.address();
    }

    @Override
    public Mtu mtu() {
        return link.mtu();
    }

    @Override
    public LinkTraits traits() {
        return link.traits();
    }

    @Override
    public boolean reaches(Gid destination) {
        return link.reaches(destination);
    }

    @Override
    public int room(Peer destination) {
        return link.room(destination);
    }

    @Override
    public long progressOf(Peer peer) {
        return link.progressOf(peer);
    }

    @Override
    public void onRoom() {
        Objects.requireNonNull(receiver).onRoom();
    }

    @Override
    public int receivedMarking() {
        return passingLate ? UNKNOWN_MARKING : link.receivedMarking();
    }

    @Override
    public void join(Gid group) {
        link.join(group);
    }

    @Override
    public void leave(Gid group) {
        link.leave(group);
    }

    @Override
    public String limitation() {
        return link.limitation();
    }

    @Override
    public void close() {
        delayed.forEach(engine::remove);
        delayed.clear();
        link.close();
    }

    private final class DelayedPacket extends Timer {
        private final CapturedPacket packet;

        DelayedPacket(CapturedPacket packet) {
            this.packet = packet;
        }

        @Override
        protected void expire() {
            delayed.remove(this);
            passingLate = true;
            pass(packet);
            passingLate = false;
        }
    }
}
