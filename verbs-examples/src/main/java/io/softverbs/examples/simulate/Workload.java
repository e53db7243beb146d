package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.Capability;
import io.softverbs.api.Limit;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.WorkCompletion;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Makes up correct requests, and works out what each must do. */
final class Workload {
    static final int MAX_PIECES = 3;
    static final int MAX_HEADER = 40;

    private static final int OPERAND = 16;
    private static final int MAX_SEGMENTS = 4;

    private final World world;

    Workload(World world) {
        this.world = world;
    }

    /** Posts one request of any kind that the queue pair can do, unless that kind is not possible just now. */
    void postAny(Flow flow) {
        Request request = new Request(world, flow);
        int kind = world.between(0, 19);
        boolean made;
        if (kind == 0) {
            made = waitForCompletions(request);
        } else if (kind <= 2) {
            made = flow.window != null && flow.window.change(request);
        } else {
            Lane lane = world.anyOf(flow.lanes);
            aim(request, lane);
            made = makeRemote(request, lane, kind);
        }
        if (made) {
            // Only a fence keeps a write from showing in an earlier read.
            if (request.stored != null && flow.isFetching(request)) {
                request.work.fenced();
            }
            flow.post(request);
        }
    }

    /** Posts a signaled request. On a reliable lane its success proves that all before it have run. */
    void postProbe(Lane lane) {
        Request request = new Request(world, lane.flow);
        aim(request, lane);
        if (lane instanceof ReliableLane reliable) {
            read(request, reliable);
        } else {
            byte[] data = world.noise(OPERAND);
            request.work.send();
            carry(request, data);
            request.messages.add(Message.ofSend(data, 0, 0));
        }
        request.work.signaled();
        lane.flow.post(request);
    }

    private static void aim(Request request, Lane lane) {
        request.lane = lane;
        lane.aim(request.work);
    }

    private boolean makeRemote(Request request, Lane lane, int kind) {
        if (kind <= 4) {
            return largeSend(request, lane);
        }
        if (kind <= 9 || lane.flow.qp.type() == QueuePairType.UD) {
            return send(request, lane);
        }
        if (kind <= 13 || !(lane instanceof ReliableLane reliable)) {
            return write(request, lane);
        }
        if (kind <= 16 || !can(request, Capability.ATOMICS)) {
            read(request, reliable);
        } else if (kind == 17) {
            addToTally(request, lane.inbox.node.tally);
        } else {
            atomic(request, reliable);
        }
        return true;
    }

    private static boolean can(Request request, Capability capability) {
        return request.flow.node.device.supports(capability);
    }

    /** Returns a length that is often at an edge: nothing, a few bytes, or about a whole number of packets. */
    private int length(int most) {
        int length = switch (world.between(0, 9)) {
            case 0 -> 0;
            case 1, 2, 3 -> world.between(1, 64);
            case 4, 5 -> 256 * world.between(1, 4) + world.between(-1, 1);
            default -> world.between(0, most);
        };
        return Math.min(length, most);
    }

    private static int maxMessage(Lane lane) {
        return lane.flow.qp.type() == QueuePairType.UD
                ? Math.min(
                        Inbox.MAX_MESSAGE,
                        lane.flow.node.device.queryPort().activeMtu().bytes())
                : Inbox.MAX_MESSAGE;
    }

    private void carry(Request request, byte[] data) {
        request.length = data.length;
        if (data.length <= request.flow.qp.sizes().maxInlineData() && world.chance(40)) {
            request.work.inline(data);
        } else {
            gather(request, data);
        }
    }

    private void gather(Request request, byte[] data) {
        new Scatter(world, request.flow.node, data.length, MAX_PIECES)
                .store(data)
                .addTo(request.work);
    }

    private boolean send(Request request, Lane lane) {
        if (!lane.inbox.claim(1)) {
            return false;
        }
        request.work.send();
        Window window = lane instanceof ReliableLane reliable ? reliable.window : null;
        int flags = 0;
        int value = 0;
        if (window != null && window.isUsable() && world.chance(50)) {
            flags = WorkCompletion.FLAG_INVALIDATED;
            value = window.surrender();
            // A read through the window may have to be answered again.
            request.work.invalidate(value).fenced();
        } else if (can(request, Capability.SEND_WITH_IMM) && world.chance(30)) {
            flags = WorkCompletion.FLAG_IMMEDIATE;
            value = (int) world.anyLong();
            request.work.immediate(value);
        }
        boolean folds = lane instanceof ReliableLane && flags != WorkCompletion.FLAG_INVALIDATED && world.chance(10);
        byte[] data = folds ? calc(request) : world.noise(length(maxMessage(lane)));
        if (!folds) {
            carry(request, data);
        }
        request.messages.add(Message.ofSend(data, flags, value));
        return true;
    }

    private boolean largeSend(Request request, Lane lane) {
        byte[] header = world.noise(world.between(3, MAX_HEADER));
        int mss = world.between(1, maxMessage(lane) - header.length);
        byte[] payload = world.noise(world.between(0, MAX_SEGMENTS * mss));
        for (int from = 0; from == 0 || from < payload.length; from += mss) {
            int part = Math.min(mss, payload.length - from);
            ByteBuffer segment =
                    ByteBuffer.allocate(header.length + part).put(header).put(payload, from, part);
            request.messages.add(Message.ofSend(
                    segment.put(0, (byte) (from / mss)).putChar(1, (char) from).array(), 0, 0));
        }
        request.length = payload.length;
        request.work.largeSend(ByteBuffer.wrap(header), mss);
        gather(request, payload);
        return lane.inbox.claim(request.messages.size());
    }

    /** Gives a request operands, and returns their fold. */
    private byte[] calc(Request request) {
        Node node = request.flow.node;
        boolean adds = world.chance(50);
        long result = 0;
        for (int left = world.between(1, MAX_PIECES); left > 0; left--) {
            int at = node.arena.allocate(world, OPERAND);
            long value = node.arena.slice(at, OPERAND).getLong();
            result = adds ? result + value : result ^ value;
            request.work.addSge(node.local, at, OPERAND);
        }
        request.work.calc(adds ? CalcOperation.ADD : CalcOperation.BXOR, CalcType.UINT);
        request.length = OPERAND;
        request.onSuccess = () -> world.coverage.count("CALC");
        return ByteBuffer.allocate(OPERAND).putLong(result).array();
    }

    /** Picks a place for that many bytes, and returns its address. */
    private long place(Request request, Lane lane, int length) {
        request.length = length;
        request.offset = world.chance(20) ? lane.size - length : world.between(0, lane.size - length);
        return lane.region.address() + request.offset;
    }

    private int key(Lane lane) {
        Window window = lane instanceof ReliableLane reliable ? reliable.window : null;
        return window != null && window.isUsable() && world.chance(50) ? window.use() : lane.region.remoteKey();
    }

    private boolean write(Request request, Lane lane) {
        boolean folds = lane instanceof ReliableLane && world.chance(10);
        request.work.write(place(request, lane, folds ? OPERAND : length(lane.size)), key(lane));
        if (can(request, Capability.WRITE_WITH_IMM) && world.chance(30) && lane.inbox.claim(1)) {
            request.work.immediate((int) request.work.id());
            request.messages.add(Message.ofWrite(request.length, request.work.immediate()));
        }
        byte[] data = folds ? calc(request) : lane.dataFor(world, request.offset, request.length);
        if (!folds) {
            carry(request, data);
        }
        request.stored = data;
        return true;
    }

    /** Gives a read or an atomic a buffer for its answer. */
    static Scatter addSink(World world, Request request, int mostPieces) {
        Scatter sink = new Scatter(world, request.flow.node, request.length, mostPieces);
        sink.addTo(request.work);
        request.sink = sink;
        return sink;
    }

    private void expectAnswer(Request request, byte[] expected, int mostPieces) {
        Scatter sink = addSink(world, request, mostPieces);
        request.onSuccess = () -> {
            int wrong = Arrays.mismatch(expected, sink.collect());
            require(wrong < 0, request, " brought back a wrong byte at index ", wrong);
        };
    }

    private void read(Request request, ReliableLane lane) {
        request.work.read(place(request, lane, length(lane.size)), key(lane));
        expectAnswer(
                request,
                lane.predict(request.offset, request.length),
                Math.min(MAX_PIECES, request.flow.node.device.limit(Limit.MAX_SGE_RD)));
    }

    private void atomic(Request request, ReliableLane lane) {
        request.length = Long.BYTES;
        request.offset = Long.BYTES * world.between(0, 1);
        long address = lane.region.address() + request.offset;
        byte[] before = lane.predict(request.offset, Long.BYTES);
        long old = Tally.toWord(before);
        long operand = world.anyLong();
        if (world.chance(50)) {
            request.work.fetchAndAdd(address, key(lane), operand);
            request.stored = Tally.toBytes(old + operand);
        } else {
            boolean matches = world.chance(70);
            request.work.compareAndSwap(address, key(lane), matches ? old : ~old, operand);
            request.stored = Tally.toBytes(matches ? operand : old);
        }
        expectAnswer(request, before, 1);
    }

    private void addToTally(Request request, Tally tally) {
        request.length = Long.BYTES;
        request.work.fetchAndAdd(tally.region.address(), tally.region.remoteKey(), 1);
        Scatter sink = addSink(world, request, 1);
        request.onSuccess = () -> tally.onResult(request, Tally.toWord(sink.collect()));
        tally.onPosted();
    }

    /** Waits only for requests that were posted before, so that no waits can form a cycle. */
    private boolean waitForCompletions(Request request) {
        Node node = request.flow.node;
        int count = node.polled()
                + (int) node.requests.values().stream()
                        .filter(earlier -> earlier.work.isSignaled())
                        .count();
        request.work.waitFor(node.cq, count).signaled();
        request.onSuccess = () -> require(
                node.polled() >= count, request, " ended after ", node.polled(), " of its ", count, " completions");
        return true;
    }
}
