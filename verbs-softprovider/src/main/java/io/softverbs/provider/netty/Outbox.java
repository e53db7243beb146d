package io.softverbs.provider.netty;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.Peer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.BiConsumer;

/**
 * Gathers outgoing packets into runs, each of which the kernel takes in one call: packets of one size to one peer, of
 * which the last may be shorter. A run leaves when the next packet cannot join it, or when the cycle ends. Runs queue
 * up only while the socket has no room.
 */
final class Outbox {
    // The most that a UDP datagram holds.
    private static final int MAX_RUN_BYTES = 65_507;
    private static final int CAPACITY = 2 * MAX_RUN_BYTES;
    private static final int MAX_RUNS = 128;
    private static final int HOP_LIMIT_MASK = 0xFF;
    private static final int REFUSALS_TO_GIVE_UP_GSO = 8;

    private final ByteBuffer buffer = ByteBuffer.allocateDirect(CAPACITY + PacketLink.MAX_PACKET + Icrc.BYTES);
    private final Run[] runs = new Run[MAX_RUNS];
    private final Icrc icrc = new Icrc();
    private UdpSocket socket;
    private final Peer source;
    private final Routes routes;
    private final Counters counters;
    private final NettyIo io;
    private BiConsumer<Peer, String> onFailure = (destination, failure) -> {};
    private int maxSegments;
    private int refusals;
    private int queued;
    private int sent;
    private int used;
    private boolean blocked;
    private boolean suspended;
    private long runsSent;
    private int marking;
    private int socketMarking;

    private Peer claimedDestination;
    private int claimedSize;
    private int claimedMarking;
    private boolean claimJoins;

    Outbox(NettyIo io, UdpSocket socket, Peer source, Routes routes, Counters counters) {
        this.socket = socket;
        this.source = source;
        this.routes = routes;
        this.counters = counters;
        this.io = io;
        maxSegments = socket.maxSegments();
        claimedDestination = source;
        Routes.Route anywhere = routes.to(source);
        Arrays.setAll(runs, i -> new Run(anywhere));
    }

    /** Returns whether the socket has refused a run, which waits for the next {@link #flush}. */
    boolean isBlocked() {
        return blocked;
    }

    /** Returns how many runs the socket has taken. */
    long runsSent() {
        return runsSent;
    }

    /** Stops using the socket, which is about to close. It then counts as blocked. */
    void suspend() {
        suspended = true;
        blocked = true;
    }

    /** Goes on with a new socket, which has the same address as the old one. */
    void resume(UdpSocket fresh) {
        socket = fresh;
        socketMarking = 0;
        suspended = false;
    }

    /** Has each packet that the host refuses told, with its destination and a sentence. */
    void onFailure(BiConsumer<Peer, String> listener) {
        onFailure = listener;
    }

    void mark(int newMarking) {
        marking = newMarking;
    }

    ByteBuffer claim(Peer destination, int length) {
        claimedSize = length + Icrc.BYTES;
        claimedDestination = destination;
        // Linux's rxe too gives unicast the hop limit of the route, and changing the socket's costs a system call.
        claimedMarking = destination.gid().isMulticast() ? marking : marking & ~HOP_LIMIT_MASK;
        claimJoins = queued > 0
                && runs[queued - 1].marking == claimedMarking
                && runs[queued - 1].accepts(destination, claimedSize, maxSegments);
        if (!claimJoins && !blocked && !(queued == 1 && mayTrail(runs[0]))) {
            flush();
        }
        return buffer.position(used);
    }

    int claimedIndex() {
        return used;
    }

    /** Adds the claimed packet. If it belongs to an unsignaled request, it may get an {@link UnsignaledHint}. */
    void commit(boolean unsignaled) {
        if (used + claimedSize > CAPACITY || (!claimJoins && queued == MAX_RUNS)) {
            counters.increment(Counter.DROP_SEND_FAILED);
            return;
        }
        if (!claimJoins) {
            runs[queued++].start(routes.to(claimedDestination), used, claimedSize, claimedMarking);
        }
        Run run = runs[queued - 1];
        icrc.append(buffer, used, claimedSize - Icrc.BYTES, source, run.route.peer(), run.packets++);
        if (unsignaled ? run.route.takesUnsignaledHint() : isAckToLoopback(run.route, used, claimedSize)) {
            UnsignaledHint.set(buffer, used);
        }
        used += claimedSize;
        run.end = used;
    }

    private boolean isAckToLoopback(Routes.Route route, int offset, int size) {
        return route.isLoopback() && TrailingAck.isAck(buffer, offset, size);
    }

    private boolean mayTrail(Run run) {
        return run.route.takesTrailingAck() && TrailingAck.isAck(buffer, run.start, run.end - run.start);
    }

    /** Moves a lone acknowledgement to the end of the run that follows it, if that has a place for it. */
    private void trailAck(Run ack, Run reply) {
        if (mayTrail(ack)
                && ack.marking == reply.marking
                && reply.accepts(ack.route.peer(), TrailingAck.BYTES, maxSegments)) {
            buffer.put(used, buffer, ack.start, TrailingAck.BYTES);
            TrailingAck.addFlag(buffer, used, TrailingAck.COMES_FIRST);
            icrc.append(buffer, used, TrailingAck.BYTES - Icrc.BYTES, source, reply.route.peer(), reply.packets++);
            used += TrailingAck.BYTES;
            reply.end = used;
            sent++;
        }
    }

    void flush() {
        if (suspended) {
            return;
        }
        if (queued == 2 && sent == 0) {
            trailAck(runs[0], runs[1]);
        }
        for (; sent < queued; sent++, runsSent++) {
            if (!send(runs[sent])) {
                blocked = true;
                return;
            }
        }
        blocked = false;
        queued = 0;
        sent = 0;
        used = 0;
    }

    /** Returns false if the run has to wait for room. */
    private boolean send(Run run) {
        int last = run.start + (run.packets - 1) * run.segmentSize;
        if (socket.receivesRuns() && isAckToLoopback(run.route, last, run.end - last)) {
            TrailingAck.addFlag(buffer, last, TrailingAck.OFFERED);
        }
        try {
            if (run.marking != socketMarking) {
                socket.mark(run.marking >>> 8, Math.max(1, run.marking & HOP_LIMIT_MASK));
                socketMarking = run.marking;
            }
            boolean taken = socket.send(buffer, run.start, run.end, run.segmentSize, run.route.address());
            if (run.packets > 1) {
                refusals = 0;
            }
            return taken;
        } catch (IOException e) {
            if (run.packets == 1) {
                drop(run, 1, e);
            } else {
                sendSingly(run);
            }
            return true;
        }
    }

    /** Sends a run that the kernel refused. If it keeps taking the packets but not the runs, the interface lacks GSO. */
    private void sendSingly(Run run) {
        int left = run.packets;
        try {
            for (int at = run.start; at < run.end; at += run.segmentSize, left--) {
                int size = Math.min(run.segmentSize, run.end - at);
                icrc.append(buffer, at, size - Icrc.BYTES, source, run.route.peer(), 0);
                if (!socket.send(buffer, at, at + size, size, run.route.address())) {
                    counters.increment(Counter.DROP_SEND_FAILED);
                }
            }
            if (++refusals == REFUSALS_TO_GIVE_UP_GSO) {
                maxSegments = 1;
            }
        } catch (IOException e) {
            drop(run, left, e);
        }
    }

    private void drop(Run run, int packets, IOException cause) {
        counters.add(Counter.DROP_SEND_FAILED, packets);
        boolean tooLong = String.valueOf(cause.getMessage()).contains("too long");
        String failure = "a packet of " + run.segmentSize + " bytes could not be sent to " + run.route.peer() + ": "
                + cause.getMessage()
                + (tooLong ? "; the route carries less than the interface, so open the device with a smaller mtu" : "");
        io.log().warn(failure);
        onFailure.accept(run.route.peer(), failure);
    }

    private static final class Run {
        Routes.Route route;
        int start;
        int end;
        int segmentSize;
        int packets;
        int marking;

        Run(Routes.Route route) {
            this.route = route;
        }

        void start(Routes.Route newRoute, int offset, int size, int newMarking) {
            marking = newMarking;
            route = newRoute;
            start = offset;
            end = offset;
            segmentSize = size;
            packets = 0;
        }

        boolean accepts(Peer destination, int size, int maxSegments) {
            return size <= segmentSize
                    && packets < maxSegments
                    && end - start == packets * segmentSize
                    && end - start + size <= MAX_RUN_BYTES
                    && route.peer().equals(destination);
        }
    }
}
