package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Task;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.ReadOrAtomic;
import io.softverbs.provider.hca.ReusableRing;
import org.jspecify.annotations.Nullable;

/** A responder's latest reads and atomics: those that it has yet to answer, and those that it may answer again. */
final class ResponderResources {

    private final RoceConnection connection;
    private final Task responder;
    private final ReusableRing<Reply> replies = new ReusableRing<>() {
        @Override
        protected Reply create() {
            return new Reply(connection.qp, responder);
        }
    };

    // Replies are numbered as they are added. These are the first that is remembered, the first that may have packets
    // left to send, and the next to be added.
    private int oldest;
    private int serving;
    private int count;

    /** The answer to one request. */
    static final class Reply extends ReadOrAtomic {
        int psn;
        int packets;
        int msn;
        // Indices of packets in the answer: where this sending began, the next to send, and where it ends. A duplicate
        // request may ask for only a part, which ends at byte limit.
        int first;
        int next;
        int end;
        long limit;
        boolean answered;

        Reply(Qp qp, Task responder) {
            super(qp, responder);
        }
    }

    ResponderResources(RoceConnection connection, Task responder) {
        this.responder = responder;
        this.connection = connection;
    }

    void clear() {
        oldest = count;
        serving = count;
    }

    /** Returns a reply to fill in and {@link #add}, or null if {@code depth} requests are still unanswered. */
    @Nullable
    Reply claim(int depth) {
        if (depth == 0 || (count - oldest >= depth && !replies.at(count - depth).answered)) {
            return null;
        }
        // Once the ring holds as many replies as the depth, a new one takes the place of the oldest.
        if (count - oldest == replies.capacity() && replies.capacity() >= depth) {
            if (serving == oldest++) {
                serving++;
            }
        }
        return replies.vacant(oldest, count);
    }

    void add(Reply reply, Packet request, int msn) {
        reply.psn = request.psn;
        reply.limit = reply.range().length();
        reply.packets = Psn.packets(reply.limit, connection.mtu);
        reply.msn = msn;
        reply.first = 0;
        reply.next = 0;
        reply.end = reply.packets;
        reply.answered = false;
        count++;
    }

    /** Queues the answer to a duplicate request again, and returns whether it is remembered. */
    boolean replay(Packet request) {
        for (int number = count - 1; number - oldest >= 0; number--) {
            Reply reply = replies.at(number);
            int index = Psn.ahead(request.psn, reply.psn);
            if (index >= 0 && index < reply.packets) {
                if (!rewind(reply, request, index)) {
                    return false;
                }
                serving = number - serving < 0 ? number : serving;
                return true;
            }
        }
        return false;
    }

    private boolean rewind(Reply reply, Packet request, int index) {
        long offset = (long) index * connection.mtu;
        long length = reply.isAtomic() ? Long.BYTES : request.dmaLength;
        if (reply.isAtomic() != request.has(BthOpcode.ATOMIC_ETH)
                || request.remoteKey != reply.range().key()
                || request.address != reply.range().address() + offset
                || length > reply.range().length() - offset) {
            return false;
        }
        reply.onRepeated(connection.mtu);
        reply.first = index;
        reply.next = index;
        reply.limit = offset + length;
        reply.end = index + Psn.packets(length, connection.mtu);
        return true;
    }

    /** Returns the oldest reply that has a packet to send, or null. */
    @Nullable
    Reply pending() {
        for (; serving != count; serving++) {
            Reply reply = replies.at(serving);
            if (reply.next < reply.end) {
                return reply;
            }
        }
        return null;
    }

    /** Sends a reply's next packet, or returns false if the memory check refuses its payload. */
    boolean sendNext(Reply reply) {
        boolean last = reply.next == reply.end - 1;
        int operation = reply.next == reply.first
                ? last ? BthOpcode.READ_RESPONSE_ONLY : BthOpcode.READ_RESPONSE_FIRST
                : last ? BthOpcode.READ_RESPONSE_LAST : BthOpcode.READ_RESPONSE_MIDDLE;
        long offset = (long) reply.next * connection.mtu;
        Packet packet =
                connection.packet(reply.isAtomic() ? BthOpcode.ATOMIC_ACKNOWLEDGE : operation, reply.psn + reply.next);
        packet.syndrome = Aeth.ACK;
        packet.msn = reply.msn;
        packet.original = reply.range().original();
        packet.payloadLength = reply.isAtomic() ? 0 : (int) Math.min(connection.mtu, reply.limit - offset);
        if (!connection.port.transmitter.send(connection.qp.counters, connection.peer, reply.range(), offset)) {
            return false;
        }
        reply.next++;
        reply.answered |= last;
        return true;
    }
}
