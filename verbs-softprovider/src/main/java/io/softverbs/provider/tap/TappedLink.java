package io.softverbs.provider.tap;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Timer;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.PacketReceiver;
import io.softverbs.provider.link.Peer;
import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Shows a link's packets, loses a share of those that it sends, and applies aimed faults in both directions. */
public final class TappedLink implements PacketLink, PacketReceiver {
    private static final int MAX_HELD = 4096;

    private final Engine engine;
    private final Counters counters;
    private final PacketLink link;
    private final PacketObservers watchers;
    private final double loss;
    private final SplittableRandom random;
    private final Set<Held> held = new LinkedHashSet<>();
    private @Nullable PacketReceiver receiver;
    private @Nullable ByteBuffer claimed;
    private int claimedAt;
    private int claimedLength;
    private Peer claimedDestination;

    public TappedLink(
            Engine engine, Counters counters, PacketLink link, PacketObservers watchers, double loss, long seed) {
        this.engine = engine;
        this.counters = counters;
        this.link = link;
        this.watchers = watchers;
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
        claimedAt = buffer.position();
        claimedLength = length;
        claimedDestination = destination;
        return buffer;
    }

    @Override
    public void mark(int marking) {
        link.mark(marking);
    }

    @Override
    public void commit() {
        boolean lost = loss > 0 && random.nextDouble() < loss;
        if (!watchers.isEmpty()) {
            byte[] data = new byte[claimedLength];
            Objects.requireNonNull(claimed).get(claimedAt, data);
            judge(Frame.ofRoce(engine.now(), address(), claimedDestination, true, data), lost);
        } else if (lost) {
            counters.increment(Counter.DROP_INJECTED);
        } else {
            link.commit();
        }
    }

    @Override
    public void onPacket(ByteBuffer buffer, int offset, int length, Peer source, Gid destination) {
        // What the device sends to itself was judged as it left.
        if (watchers.isEmpty() || source.equals(address())) {
            Objects.requireNonNull(receiver).onPacket(buffer, offset, length, source, destination);
            return;
        }
        byte[] data = new byte[length];
        buffer.get(offset, data);
        judge(Frame.ofRoce(engine.now(), source, new Peer(destination, address().port()), false, data), false);
    }

    private void judge(Frame frame, boolean lost) {
        Fault fault = watchers.strike(frame);
        WirePacket.Fate fate = fault != null ? fault.fate() : lost ? WirePacket.Fate.DROPPED : WirePacket.Fate.PASSED;
        if (fate == WirePacket.Fate.DELAYED && held.size() == MAX_HELD) {
            fate = WirePacket.Fate.DROPPED;
        }
        watchers.show(frame.with(fate));
        if (!fate.arrives()) {
            counters.increment(Counter.DROP_INJECTED);
        } else if (fault != null && fate == WirePacket.Fate.DELAYED) {
            Held timer = new Held(frame);
            held.add(timer);
            engine.arm(timer, Engine.nanos(fault.delay()));
        } else {
            pass(frame);
            if (fate == WirePacket.Fate.DUPLICATED) {
                pass(frame);
            }
        }
    }

    private void pass(Frame frame) {
        byte[] data = frame.data();
        if (frame.isOutgoing()) {
            ByteBuffer buffer = link.claim(frame.to(), data.length);
            buffer.put(buffer.position(), data);
            link.commit();
        } else {
            Objects.requireNonNull(receiver)
                    .onPacket(ByteBuffer.wrap(data), 0, data.length, frame.from(), frame.destination());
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
    public int receiveCapacity() {
        return link.receiveCapacity();
    }

    @Override
    public boolean hasRoom() {
        return link.hasRoom();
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
        held.forEach(engine::remove);
        held.clear();
        link.close();
    }

    private final class Held extends Timer {
        private final Frame frame;

        Held(Frame frame) {
            this.frame = frame;
        }

        @Override
        protected void expire() {
            held.remove(this);
            pass(frame);
        }
    }
}
