package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.RewindingQueue;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Uint24;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.memory.DmaRange;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Puts a port's packets on its link, and decides whose go next. While the link has no room for a destination, senders
 * wait in a line for it, and each then sends one quantum. Acknowledgements go to the front of it.
 */
final class Transmitter {

    /** How many bytes a sender may send before others get a turn. */
    static final int QUANTUM = 64 * 1024;

    private static final int MAX_LINES_KEPT = 1024;

    /** The one packet that is being built. */
    final Packet packet = new Packet();

    private final Hca hca;
    private PacketLink link;
    private int marking;

    /** The line for each destination. An empty one is kept for a while, since a busy peer soon needs it again. */
    private final Map<Peer, Line> lines = new HashMap<>();

    private final Deque<Line> blocked = new ArrayDeque<>(0);
    private final Deque<Line> served = new ArrayDeque<>(0);
    private int waiting;

    /** The sender that has just left its line, and so goes before those still in it. */
    private @Nullable Sender called;

    private final RewindingQueue<Responder> owingAcks = new RewindingQueue<>();

    /** Whether a peer's completion may be waiting for one of the owed acknowledgements. */
    private boolean anyAckIsAwaited;

    private final Task ackTask = new Task() {
        @Override
        protected void run() {
            sendAcks();
        }
    };

    /** What the transmitter knows of one sender. */
    static final class Place {
        private boolean inLine;
        private boolean owesAck;
    }

    private static final class Line {
        final Peer destination;
        final Deque<Sender> senders = new ArrayDeque<>(1);
        boolean listed;

        Line(Peer destination) {
            this.destination = destination;
        }
    }

    Transmitter(Hca hca, PacketLink link) {
        this.hca = hca;
        this.link = link;
    }

    PacketLink link() {
        return link;
    }

    void replaceLink(PacketLink wrapper) {
        link = wrapper;
    }

    /**
     * Starts a sender's turn, and returns how many bytes it may send, as {@link #sentBytes} counts them. If that is 0, the
     * sender is in line, and {@link Sender#takeTurn} follows.
     */
    @SuppressWarnings("ReferenceEquality") // senders have identity
    int admit(Sender sender, Peer destination) {
        // An adapter acknowledges before software can reply, and programs count on the order of the two completions.
        if (anyAckIsAwaited) {
            sendAcks();
        }
        if (sender.place().inLine) {
            return 0;
        }
        int room = waiting > 0 && sender != called && hasLine(destination) ? 0 : link.room(destination);
        if (room == 0) {
            lineFor(sender, destination).addLast(sender);
        }
        return Math.min(room, QUANTUM);
    }

    /** Returns whether a responder may acknowledge now. If not, it is first in line. */
    boolean admitAck(Responder responder, Peer destination) {
        if (link.room(destination) > 0) {
            return true;
        }
        if (!responder.place().inLine) {
            lineFor(responder, destination).addFirst(responder);
        }
        called = null;
        return false;
    }

    /**
     * Has a responder acknowledge the request that has just arrived in the next cycle, and before any other packet unless
     * the request is known to be unsignaled. Until then, further requests share the acknowledgement, and a reply of the
     * application can share its system call.
     */
    void acknowledgeSoon(Responder responder) {
        anyAckIsAwaited |= !link.receivedUnsignaled();
        if (!responder.place().owesAck) {
            responder.place().owesAck = true;
            owingAcks.add(responder);
            hca.engine().defer(ackTask);
        }
    }

    private void sendAcks() {
        anyAckIsAwaited = false;
        while (!owingAcks.isEmpty()) {
            Responder responder = owingAcks.remove();
            responder.place().owesAck = false;
            responder.sendAck();
        }
    }

    /** Keeps no responder alive whose acknowledgement has left. */
    void forgetAcknowledged() {
        owingAcks.forgetTaken();
    }

    private boolean hasLine(Peer destination) {
        Line line = lines.get(destination);
        return line != null && !line.senders.isEmpty();
    }

    /** Returns the line that a sender is about to join. */
    private Deque<Sender> lineFor(Sender sender, Peer destination) {
        Line line = lines.get(destination);
        if (line == null) {
            if (lines.size() - blocked.size() > MAX_LINES_KEPT) {
                lines.values().removeIf(idle -> !idle.listed);
            }
            line = new Line(destination);
            lines.put(destination, line);
        }
        if (!line.listed) {
            line.listed = true;
            blocked.addLast(line);
        }
        sender.place().inLine = true;
        waiting++;
        return line.senders;
    }

    /** Serves the lines. Those that got room go to the back, since on a socket all destinations share it. */
    void onRoom() {
        for (int left = blocked.size(); left > 0; left--) {
            Line line = blocked.removeFirst();
            boolean any = serve(line);
            if (line.senders.isEmpty()) {
                line.listed = false;
            } else {
                (any ? served : blocked).addLast(line);
            }
        }
        while (!served.isEmpty()) {
            blocked.addLast(served.removeFirst());
        }
    }

    private boolean serve(Line line) {
        boolean any = false;
        while (!line.senders.isEmpty() && link.room(line.destination) > 0) {
            Sender sender = line.senders.removeFirst();
            sender.place().inLine = false;
            waiting--;
            called = sender;
            sender.takeTurn();
            called = null;
            any = true;
        }
        return any;
    }

    /** Returns how much of a turn the packet that was just sent has used. */
    int sentBytes() {
        return packet.length() + PacketLink.PACKET_OVERHEAD;
    }

    /** Sends {@link #packet}, which has no payload. */
    void send(Counters counters, Peer destination) {
        ByteBuffer buffer = claim(destination, packet.length());
        packet.encode(buffer, link.claimedIndex());
        commit(counters);
    }

    /** Sends {@link #packet} with its payload from an offset, or returns false if the memory check refuses that. */
    boolean send(Counters counters, Peer destination, DmaRange payload, long offset) {
        ByteBuffer buffer = claim(destination, packet.length());
        if (!payload.read(offset, buffer, packet.encode(buffer, link.claimedIndex()), packet.payloadLength)) {
            return false;
        }
        commit(counters);
        return true;
    }

    /**
     * Sends {@link #packet}, a middle one, and those that follow it in its message: that many in all, as runs if it can.
     * Returns how many it sent, which is fewer if the memory check refuses one.
     */
    int sendMiddle(Counters counters, Peer destination, DmaRange payload, long offset, int packets) {
        int firstPsn = packet.psn;
        int sent = 0;
        while (sent < packets) {
            packet.psn = Uint24.of(firstPsn + sent);
            long at = offset + (long) sent * packet.payloadLength;
            int inRun = sendRun(counters, destination, payload, at, packets - sent);
            if (inRun == 0 && !send(counters, destination, payload, at)) {
                break;
            }
            sent += Math.max(1, inRun);
        }
        return sent;
    }

    /** Sends a run of at most that many packets, and returns how many it has. That is 0 if it sent none. */
    private int sendRun(Counters counters, Peer destination, DmaRange payload, long offset, int most) {
        int headerBytes = BthOpcode.headerBytes(packet.opcode);
        int packets = link.roomForRun(destination, headerBytes, packet.payloadLength, most);
        if (packets == 0 || hca.isObserved() || !hca.isUp()) {
            return 0;
        }
        int bytes = packets * packet.payloadLength;
        ByteBuffer buffer = claim(destination, headerBytes + bytes);
        if (!payload.readRun(offset, buffer, packet.encode(buffer, link.claimedIndex()), bytes, packets)) {
            return 0;
        }
        link.commitRun(packets);
        counters.add(Counter.PACKETS_SENT, packets);
        return packets;
    }

    /** Sends {@link #packet} with a payload of the device's own, from index 0. */
    void send(Counters counters, Peer destination, ByteBuffer payload) {
        ByteBuffer buffer = claim(destination, packet.length());
        buffer.put(packet.encode(buffer, link.claimedIndex()), payload, 0, packet.payloadLength);
        commit(counters);
    }

    private ByteBuffer claim(Peer destination, int length) {
        if (packet.marking != marking) {
            marking = packet.marking;
            link.mark(marking);
        }
        return link.claim(destination, length);
    }

    private void commit(Counters counters) {
        if (!hca.isUp()) {
            counters.increment(Counter.DROP_PORT_DOWN);
            return;
        }
        // An observer sees an unsignaled request finish too, so for it the acknowledgement must come before the reply.
        if (packet.unsignaled && !hca.isObserved()) {
            link.commitUnsignaled();
        } else {
            link.commit();
        }
        counters.increment(Counter.PACKETS_SENT);
    }
}
