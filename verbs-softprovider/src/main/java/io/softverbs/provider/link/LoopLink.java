package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.FabricThread;
import io.softverbs.provider.engine.IoDriver;
import io.softverbs.provider.engine.MemoryRunner;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The link of a loopback device. It writes packets straight into the ring of their destination, with no ICRC. */
public final class LoopLink implements PacketLink, IoDriver {

    // A sender stops here, so that packets are still in the cache when they are read.
    private static final int USUAL_LIMIT = PacketRing.CAPACITY / 2;

    // One that has waited in line may go on to here, so that others cannot keep the ring too full for it. What is left
    // takes a last packet, and those sent without asking.
    private static final int LIMIT_AFTER_WAITING = PacketRing.CAPACITY * 3 / 4;

    // Larger batches would keep a reader on another core idle for longer than they save.
    private static final int BATCH_BYTES = 8 * 1024;
    // A ring holds too few such packets to cover a poller's pauses, and they are in the sender's cache. So a sender that
    // has filled one reads it too.
    private static final int LARGE_PACKET = 256;

    private static final int BYTES_PER_POLL = USUAL_LIMIT + MAX_PACKET;

    // A record's header holds its length, the marking, the host bits of the source, and whether a group's GID follows.
    private static final int LENGTH_MASK = 0xFFFF;
    private static final int MARKING_SHIFT = 16;
    private static final int SOURCE_SHIFT = 32;
    private static final long TO_GROUP = Long.MIN_VALUE;
    private static final int GID_BYTES = 16;

    private final LoopNetwork network;
    private final Counters counters;
    private final MemoryRunner runner;
    private final LoopInbox inbox;
    private final int ordinal;
    private final Peer address;
    private final PeerCache peers = new PeerCache();
    private @Nullable PacketReceiver receiver;
    private Peer lastSource;
    private long receivedHeader;
    private boolean hasWaited;
    private long headerBits;

    // The last look-up, since a link mostly talks to one other.
    private @Nullable Peer knownPeer;
    private @Nullable LoopInbox knownInbox;

    // The batch that is being written. This link holds the right to write to the target until it flushes.
    private @Nullable LoopInbox target;
    private long batchStart;
    private long batchEnd;
    private long firstHeader;
    private boolean targetHasWork;
    private boolean targetIsFull;

    private int claimedLength;
    private boolean claimedInRing;
    private Peer claimedDestination;

    /** Where a packet is built that cannot go straight into one ring. */
    private @Nullable ByteBuffer scratch;

    /** Adds a device to a fabric. {@code memory} is for its {@link PacketRing}. */
    public LoopLink(LoopNetwork network, FabricThread fabric, ByteBuffer memory, Counters counters) {
        this.network = network;
        this.counters = counters;
        runner = new MemoryRunner(fabric, this);
        inbox = new LoopInbox(memory, runner);
        ordinal = network.attach(inbox);
        address = LoopNetwork.addressOf(ordinal);
        lastSource = address;
        claimedDestination = address;
        mark(0);
        runner.start();
    }

    public MemoryRunner runner() {
        return runner;
    }

    /** Returns how many devices the fabric had opened before this one. */
    public int ordinal() {
        return ordinal;
    }

    public boolean isClosed() {
        return inbox.isClosed();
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
        return LinkTraits.LOSSLESS;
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
        LoopInbox unicast = find(destination);
        if (unicast != null) {
            return roomIn(unicast);
        }
        int room = USUAL_LIMIT;
        List<LoopInbox> members = network.membersOf(destination.gid());
        for (int i = 0; i < members.size() && room > 0; i++) {
            room = Math.min(room, roomIn(members.get(i)));
        }
        return room;
    }

    private int roomIn(LoopInbox destination) {
        if (!startBatch(destination)) {
            return USUAL_LIMIT;
        }
        int limit = hasWaited ? LIMIT_AFTER_WAITING : destination.anyWaitsForRoom() ? 0 : USUAL_LIMIT;
        int room = Math.min(USUAL_LIMIT, limit - destination.ring.unread(batchEnd, USUAL_LIMIT / 2));
        if (room > 0 && !destination.hasOverflow()) {
            return room;
        }
        destination.addWaiter(inbox);
        targetIsFull = true;
        return 0;
    }

    @SuppressWarnings("ReferenceEquality") // a miss only costs a look-up
    private @Nullable LoopInbox find(Peer destination) {
        if (destination != knownPeer || knownInbox == null || knownInbox.isClosed()) {
            knownPeer = destination;
            knownInbox = network.find(destination);
        }
        return knownInbox;
    }

    /** Makes a device the target, or returns false if it has closed. */
    @SuppressWarnings("ReferenceEquality") // devices have identity
    private boolean startBatch(LoopInbox destination) {
        if (destination != target) {
            flush();
            if (!destination.startWriting()) {
                return false;
            }
            target = destination;
            batchStart = destination.ring.writePosition();
            batchEnd = batchStart;
        }
        return true;
    }

    /** Returns whether a record can be written next to the target, and a header of 0 after it. */
    private boolean fits(LoopInbox destination, int length) {
        int most = PacketRing.CAPACITY - Long.BYTES;
        return !destination.hasOverflow() && destination.ring.unread(PacketRing.next(batchEnd, length), most) <= most;
    }

    @Override
    public ByteBuffer claim(Peer destination, int length) {
        claimedLength = length;
        LoopInbox unicast = find(destination);
        claimedInRing = unicast != null && startBatch(unicast) && fits(unicast, length);
        if (unicast != null && claimedInRing) {
            return unicast.ring.packets;
        }
        claimedDestination = destination;
        if (scratch == null) {
            scratch = ByteBuffer.allocate(MAX_PACKET + GID_BYTES);
        }
        return scratch;
    }

    @Override
    public int claimedIndex() {
        return claimedInRing ? PacketRing.packetIndex(batchEnd, claimedLength) : 0;
    }

    @Override
    public void mark(int marking) {
        headerBits =
                ((address.gid().low() & LoopNetwork.HOST_MASK) << SOURCE_SHIFT) | ((long) marking << MARKING_SHIFT);
    }

    @Override
    public void commit() {
        if (claimedInRing && target != null) {
            append(target.ring, headerBits, claimedLength);
        } else if (scratch != null && claimedDestination.gid().isMulticast()) {
            copyToMembers(claimedDestination.gid(), scratch);
        } else if (scratch != null && knownInbox != null) {
            copyTo(knownInbox, headerBits, scratch, claimedLength);
        }
    }

    private void copyToMembers(Gid group, ByteBuffer packet) {
        int length = claimedLength + GID_BYTES;
        packet.putLong(claimedLength, group.high()).putLong(claimedLength + Long.BYTES, group.low());
        List<LoopInbox> members = network.membersOf(group);
        for (int i = 0; i < members.size(); i++) {
            copyTo(members.get(i), headerBits | TO_GROUP, packet, length);
        }
    }

    private void copyTo(LoopInbox destination, long bits, ByteBuffer packet, int length) {
        if (!startBatch(destination)) {
            return;
        }
        if (fits(destination, length)) {
            append(destination.ring, bits, packet, length);
        } else if (destination.addOverflow(
                new LoopInbox.Overflow(bits, ByteBuffer.allocate(length).put(0, packet, 0, length)))) {
            targetHasWork = true;
        } else {
            counters.increment(Counter.DROP_SEND_FAILED);
        }
    }

    /** Moves records from this device's overflow into its ring, as far as that has room. */
    private void admitOverflow() {
        PacketRing ring = inbox.ring;
        while (startBatch(inbox) && ring.unread(batchEnd, 0) < USUAL_LIMIT) {
            LoopInbox.Overflow record = inbox.takeOverflow();
            if (record == null) {
                break;
            }
            append(ring, record.headerBits(), record.packet(), record.packet().capacity());
        }
        flush();
    }

    private void append(PacketRing ring, long bits, ByteBuffer packet, int length) {
        ring.packets.put(PacketRing.packetIndex(batchEnd, length), packet, 0, length);
        append(ring, bits, length);
    }

    private void append(PacketRing ring, long bits, int length) {
        if (batchEnd == batchStart) {
            firstHeader = bits | length;
        } else {
            ring.putHeader(batchEnd, bits | length);
        }
        batchEnd = PacketRing.next(batchEnd, length);
        if (batchEnd - batchStart >= BATCH_BYTES) {
            publish(ring);
        }
    }

    private void publish(PacketRing ring) {
        ring.publish(firstHeader, batchEnd);
        batchStart = batchEnd;
        targetHasWork = true;
    }

    @Override
    public void flush() {
        LoopInbox written = target;
        if (written == null) {
            return;
        }
        target = null;
        if (batchEnd != batchStart) {
            publish(written.ring);
        }
        written.stopWriting();
        if (targetIsFull && claimedLength >= LARGE_PACKET) {
            runner.runNext(written.poller);
        } else if (targetIsFull || targetHasWork) {
            runner.onWorkFor(written.poller);
        }
        targetIsFull = false;
        targetHasWork = false;
    }

    @Override
    public boolean hasInput() {
        return inbox.hasInput();
    }

    @Override
    public int poll() {
        PacketReceiver port = receiver;
        if (port == null) {
            return 0;
        }
        if (inbox.hasOverflow()) {
            admitOverflow();
        }
        int work = read(port);
        if (inbox.anyWaitsForRoom()) {
            work += callWaiter();
        }
        if (inbox.takeCall()) {
            hasWaited = true;
            port.onRoom();
            hasWaited = false;
            work++;
        }
        return work;
    }

    private int read(PacketReceiver port) {
        PacketRing ring = inbox.ring;
        long start = ring.readPosition();
        long position = start;
        int packets = 0;
        for (long header = ring.header(position); header != 0; header = ring.header(position)) {
            int length = (int) header & LENGTH_MASK;
            receivedHeader = header;
            try {
                deliver(port, ring.packets, PacketRing.packetIndex(position, length), length);
            } finally {
                position = PacketRing.next(position, length);
                ring.release(position);
            }
            packets++;
            if (position - start >= BYTES_PER_POLL) {
                break;
            }
        }
        return packets;
    }

    private void deliver(PacketReceiver port, ByteBuffer buffer, int index, int length) {
        long source = LoopNetwork.FIRST_GID + ((receivedHeader >>> SOURCE_SHIFT) & LoopNetwork.HOST_MASK);
        if (lastSource.gid().low() != source) {
            lastSource = peers.get(0, source, 0);
        }
        if ((receivedHeader & TO_GROUP) == 0) {
            port.onPacket(buffer, index, length, lastSource, address.gid());
        } else {
            int end = index + length - GID_BYTES;
            Peer group = peers.get(buffer.getLong(end), buffer.getLong(end + Long.BYTES), 0);
            port.onPacket(buffer, index, end - index, lastSource, group.gid());
        }
    }

    private int callWaiter() {
        LoopInbox waiter = inbox.callWaiter();
        if (waiter == null) {
            return 0;
        }
        runner.onWorkFor(waiter.poller);
        return 1;
    }

    @Override
    public long progressOf(Peer peer) {
        LoopInbox other = network.find(peer);
        if (other != null && other.runner.isAtWork()) {
            return other.runner.cycles();
        }
        // The peer may have answered just now. The two counts must differ, so this one is negative.
        return inbox.hasInput() ? ~runner.cycles() : NOTHING_UNDER_WAY;
    }

    @Override
    public int receivedMarking() {
        return (char) (receivedHeader >>> MARKING_SHIFT);
    }

    @Override
    public void join(Gid group) {
        network.join(group, inbox);
    }

    @Override
    public void leave(Gid group) {
        network.leave(group, inbox);
    }

    @Override
    public String limitation() {
        return "";
    }

    @Override
    public void close() {
        flush();
        receiver = null;
        network.detach(address);
        inbox.close();
        while (inbox.anyWaitsForRoom()) {
            callWaiter();
        }
    }
}
