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

/** The link of a loopback device. It writes packets into the ring of their destination, with no ICRC. */
public final class LoopLink implements PacketLink, IoDriver {

    /** How much zeroed direct memory a link needs, starting on a cache line. */
    public static final int BYTES = PacketRing.BYTES + BatchWriter.STAGING_BYTES;

    // A sender stops here, so that packets are still in the cache when they are read. It is enough for one whole turn.
    private static final int USUAL_LIMIT = 72 * 1024;

    // One that has waited in line may go on to here, so that others cannot keep the ring too full for it. What is left
    // takes a last packet, and those sent without asking.
    private static final int LIMIT_AFTER_WAITING = 96 * 1024;

    private static final int BYTES_PER_POLL = USUAL_LIMIT + MAX_PACKET;

    private final LoopNetwork network;
    private final Counters counters;
    private final MemoryRunner runner;
    private final LoopInbox inbox;
    private final BatchWriter batch;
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

    private int claimedLength;
    private boolean claimedInRing;
    private Peer claimedDestination;

    /** Where a packet is built that cannot go straight into one ring. */
    private @Nullable ByteBuffer scratch;

    /** Adds a device to a fabric. {@code memory} has {@link #BYTES} bytes. */
    public LoopLink(LoopNetwork network, FabricThread fabric, ByteBuffer memory, Counters counters) {
        this.network = network;
        this.counters = counters;
        runner = new MemoryRunner(fabric, this);
        inbox = new LoopInbox(memory, runner);
        batch = new BatchWriter(runner, memory.slice(PacketRing.BYTES, BatchWriter.STAGING_BYTES));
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
        if (!batch.start(destination)) {
            return USUAL_LIMIT;
        }
        int limit = hasWaited ? LIMIT_AFTER_WAITING : destination.anyWaitsForRoom() ? 0 : USUAL_LIMIT;
        int room = Math.min(USUAL_LIMIT, limit - batch.unread(USUAL_LIMIT / 2));
        if (room > 0 && !destination.hasOverflow()) {
            return room;
        }
        destination.addWaiter(inbox);
        batch.onTargetFull();
        return 0;
    }

    @SuppressWarnings("ReferenceEquality") // a miss only costs a look-up
    private @Nullable LoopInbox find(Peer destination) {
        if (destination != knownPeer
                || knownInbox == null
                || (!batch.isWritingTo(knownInbox) && knownInbox.isClosed())) {
            knownPeer = destination;
            knownInbox = network.find(destination);
        }
        return knownInbox;
    }

    @Override
    public ByteBuffer claim(Peer destination, int length) {
        claimedLength = length;
        LoopInbox unicast = find(destination);
        claimedInRing = unicast != null && batch.start(unicast) && batch.fits(length);
        if (claimedInRing) {
            return batch.claim(length);
        }
        claimedDestination = destination;
        if (scratch == null) {
            scratch = ByteBuffer.allocate(MAX_PACKET + RecordHeader.GID_BYTES);
        }
        return scratch;
    }

    @Override
    public int claimedIndex() {
        return claimedInRing ? batch.claimedIndex() : 0;
    }

    @Override
    public void mark(int marking) {
        headerBits = RecordHeader.of(address, marking);
    }

    @Override
    public void commit() {
        if (claimedInRing) {
            batch.commit(headerBits);
        } else if (scratch != null && claimedDestination.gid().isMulticast()) {
            copyToMembers(claimedDestination.gid(), scratch);
        } else if (scratch != null && knownInbox != null) {
            copyTo(knownInbox, headerBits, scratch, claimedLength);
        }
    }

    @Override
    public int roomForRun(Peer destination, int headerBytes, int payloadBytes, int packets) {
        LoopInbox unicast = find(destination);
        return unicast != null && batch.start(unicast) ? batch.roomForRun(headerBytes, payloadBytes, packets) : 0;
    }

    @Override
    public void commitRun(int packets) {
        batch.commit(RecordHeader.withCount(headerBits, packets));
    }

    private void copyToMembers(Gid group, ByteBuffer packet) {
        int length = claimedLength + RecordHeader.GID_BYTES;
        packet.putLong(claimedLength, group.high()).putLong(claimedLength + Long.BYTES, group.low());
        List<LoopInbox> members = network.membersOf(group);
        for (int i = 0; i < members.size(); i++) {
            copyTo(members.get(i), headerBits | RecordHeader.TO_GROUP, packet, length);
        }
    }

    private void copyTo(LoopInbox destination, long bits, ByteBuffer packet, int length) {
        if (!batch.start(destination)) {
            return;
        }
        if (batch.fits(length)) {
            batch.append(bits, packet, length);
        } else if (!batch.appendOverflow(bits, packet, length)) {
            counters.increment(Counter.DROP_SEND_FAILED);
        }
    }

    /** Moves records from this device's overflow into its ring, as far as that has room. */
    private void admitOverflow() {
        while (batch.start(inbox) && batch.unread(0) < USUAL_LIMIT) {
            LoopInbox.Overflow record = inbox.takeOverflow();
            if (record == null) {
                break;
            }
            batch.append(record.headerBits(), record.packet(), record.packet().capacity());
        }
        flush();
    }

    @Override
    public void flush() {
        batch.flush();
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
            int length = RecordHeader.length(header);
            int count = RecordHeader.count(header);
            int inRecord = 1;
            if (count > 0 && length < PacketRing.LARGE) {
                ring.prefetch(position, count);
            } else if (count > 0) {
                inRecord = count;
            }
            receivedHeader = header;
            try {
                deliver(port, ring.packets, PacketRing.packetIndex(position, length), length, inRecord);
            } finally {
                position = PacketRing.next(position, length);
                ring.release(position);
            }
            packets += inRecord;
            if (position - start >= BYTES_PER_POLL) {
                break;
            }
        }
        return packets;
    }

    private void deliver(PacketReceiver port, ByteBuffer buffer, int index, int length, int packets) {
        long source = RecordHeader.source(receivedHeader);
        if (lastSource.gid().low() != source) {
            lastSource = peers.get(0, source, 0);
        }
        if (packets > 1) {
            port.onRun(buffer, index, length, packets, lastSource, address.gid());
        } else if ((receivedHeader & RecordHeader.TO_GROUP) == 0) {
            port.onPacket(buffer, index, length, lastSource, address.gid());
        } else {
            int end = index + length - RecordHeader.GID_BYTES;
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
        return RecordHeader.marking(receivedHeader);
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
