package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Task;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Joins in-process links: packets wait in one buffer, and a task hands them over in order. It computes no ICRC. */
public final class LoopNetwork extends Task {
    private static final int CAPACITY = 256 * 1024;
    private static final int MAX_QUEUED = 2048;

    // Senders pause here, so that packets are still in the first-level cache when they are delivered.
    private static final int COMFORTABLE_BYTES = 16 * 1024;

    private static final int CACHE_LINE = 64;
    private static final int LARGE_PACKET = 1024;

    private final Engine engine;
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(CAPACITY + PacketLink.MAX_PACKET + 3 * CACHE_LINE)
            .alignedSlice(CACHE_LINE);
    private final int[] starts = new int[MAX_QUEUED];
    private final int[] ends = new int[MAX_QUEUED];
    private final Link[] senders = new Link[MAX_QUEUED];
    private final Peer[] destinations = new Peer[MAX_QUEUED];
    private final Map<Peer, Link> links = new LinkedHashMap<>();
    private int queued;
    private int delivered;
    private int used;

    public LoopNetwork(Engine engine) {
        this.engine = engine;
    }

    /** Attaches a link at an address that no other has. */
    public PacketLink attach(Peer address, Counters counters) {
        Link link = new Link(address, counters);
        links.put(address, link);
        return link;
    }

    @Override
    protected void run() {
        while (delivered < queued) {
            int index = delivered++;
            int start = starts[index];
            senders[index].deliver(destinations[index], start, ends[index] - start);
        }
        queued = 0;
        delivered = 0;
        used = 0;
    }

    private final class Link implements PacketLink {
        private final Peer address;
        private final Counters counters;
        private final Set<Gid> groups = new HashSet<>();
        private @Nullable PacketReceiver receiver;
        private Peer claimedDestination;
        private int claimedStart;
        private int claimedEnd;

        // The last lookup, since a link mostly talks to one other.
        private @Nullable Peer knownPeer;
        private @Nullable Link knownLink;

        Link(Peer address, Counters counters) {
            this.address = address;
            this.counters = counters;
            claimedDestination = address;
        }

        @SuppressWarnings("ReferenceEquality") // a miss only costs a lookup
        void deliver(Peer destination, int offset, int length) {
            if (destination != knownPeer || knownLink == null) {
                if (destination.gid().isMulticast()) {
                    multicast(destination.gid(), offset, length);
                    return;
                }
                knownPeer = destination;
                knownLink = links.get(destination);
            }
            if (knownLink != null && knownLink.receiver != null) {
                knownLink.receiver.onPacket(buffer, offset, length, address, destination.gid());
            }
        }

        private void multicast(Gid group, int offset, int length) {
            for (Link member : links.values()) {
                if (member.receiver != null && member.groups.contains(group)) {
                    member.receiver.onPacket(buffer, offset, length, address, group);
                }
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
            return Integer.MAX_VALUE;
        }

        @Override
        public void start(PacketReceiver receiver) {
            this.receiver = receiver;
        }

        @Override
        public boolean hasRoom() {
            return used < COMFORTABLE_BYTES && queued < MAX_QUEUED / 2;
        }

        @Override
        public ByteBuffer claim(Peer destination, int length) {
            claimedDestination = destination;
            // A full packet that ends on a cache line has its payload start on one, which speeds up both copies.
            claimedStart = length < LARGE_PACKET ? used : used + (-(used + length) & CACHE_LINE - 1);
            claimedEnd = claimedStart + length;
            return buffer.position(claimedStart);
        }

        @Override
        public void commit() {
            if (queued == MAX_QUEUED || claimedEnd > CAPACITY) {
                counters.increment(Counter.DROP_SEND_FAILED);
                return;
            }
            used = claimedEnd;
            starts[queued] = claimedStart;
            ends[queued] = used;
            senders[queued] = this;
            destinations[queued++] = claimedDestination;
            engine.schedule(LoopNetwork.this);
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
            receiver = null;
            links.remove(address);
        }
    }
}
