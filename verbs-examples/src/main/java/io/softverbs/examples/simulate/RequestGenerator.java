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
final class RequestGenerator {
    static final int MAX_PIECES = 3;
    static final int MAX_HEADER = 40;

    private static final int OPERAND = 16;
    private static final int MAX_SEGMENTS = 4;

    private final RunContext context;

    RequestGenerator(RunContext context) {
        this.context = context;
    }

    /** Posts one request of any kind that the queue pair can do, unless that kind is not possible just now. */
    void postAny(SendQueueModel sendQueue) {
        Request request = new Request(context, sendQueue);
        int kind = context.between(0, 19);
        boolean made;
        if (kind == 0) {
            made = waitForCompletions(request);
        } else if (kind <= 2) {
            made = sendQueue.window != null && sendQueue.window.change(request);
        } else {
            DeliveryModel delivery = context.anyOf(sendQueue.deliveries);
            aim(request, delivery);
            made = makeRemote(request, delivery, kind);
        }
        if (made) {
            // Only a fence keeps a write from showing in an earlier read.
            if (request.stored != null && sendQueue.isFetching(request)) {
                request.work.fenced();
            }
            sendQueue.post(request);
        }
    }

    /** Posts a signaled request. On a reliable connection its success proves that all before it have run. */
    void postProbe(DeliveryModel delivery) {
        Request request = new Request(context, delivery.sendQueue);
        aim(request, delivery);
        if (delivery instanceof ReliableDelivery reliable) {
            read(request, reliable);
        } else {
            byte[] data = context.noise(OPERAND);
            request.work.send();
            carry(request, data);
            request.messages.add(ReceivedMessage.ofSend(data, 0, 0));
        }
        request.work.signaled();
        delivery.sendQueue.post(request);
    }

    private static void aim(Request request, DeliveryModel delivery) {
        request.delivery = delivery;
        delivery.aim(request.work);
    }

    private boolean makeRemote(Request request, DeliveryModel delivery, int kind) {
        if (kind <= 4) {
            return largeSend(request, delivery);
        }
        if (kind <= 9 || delivery.sendQueue.qp.type() == QueuePairType.UD) {
            return send(request, delivery);
        }
        if (kind <= 13 || !(delivery instanceof ReliableDelivery reliable)) {
            return write(request, delivery);
        }
        if (kind <= 16 || !can(request, Capability.ATOMICS)) {
            read(request, reliable);
        } else if (kind == 17) {
            addToTally(request, delivery.receiveQueue.node.counter);
        } else {
            atomic(request, reliable);
        }
        return true;
    }

    private static boolean can(Request request, Capability capability) {
        return request.sendQueue.node.device.supports(capability);
    }

    /** Returns a length that is often at an edge: nothing, a few bytes, or about a whole number of packets. */
    private int length(int most) {
        int length = switch (context.between(0, 9)) {
            case 0 -> 0;
            case 1, 2, 3 -> context.between(1, 64);
            case 4, 5 -> 256 * context.between(1, 4) + context.between(-1, 1);
            default -> context.between(0, most);
        };
        return Math.min(length, most);
    }

    private static int maxMessage(DeliveryModel delivery) {
        return delivery.sendQueue.qp.type() == QueuePairType.UD
                ? Math.min(
                        ReceiveQueueModel.MAX_MESSAGE,
                        delivery.sendQueue.node.device.queryPort().activeMtu().bytes())
                : ReceiveQueueModel.MAX_MESSAGE;
    }

    private void carry(Request request, byte[] data) {
        request.length = data.length;
        if (data.length <= request.sendQueue.qp.sizes().maxInlineData() && context.chance(40)) {
            request.work.inline(data);
        } else {
            gather(request, data);
        }
    }

    private void gather(Request request, byte[] data) {
        new ScatteredBuffer(context, request.sendQueue.node, data.length, MAX_PIECES)
                .store(data)
                .addTo(request.work);
    }

    private boolean send(Request request, DeliveryModel delivery) {
        if (!delivery.receiveQueue.claim(1)) {
            return false;
        }
        request.work.send();
        WindowModel window = delivery instanceof ReliableDelivery reliable ? reliable.window : null;
        int flags = 0;
        int value = 0;
        if (window != null && window.isUsable() && context.chance(50)) {
            flags = WorkCompletion.FLAG_INVALIDATED;
            value = window.surrender();
            // A read through the window may have to be answered again.
            request.work.invalidate(value).fenced();
        } else if (can(request, Capability.SEND_WITH_IMM) && context.chance(30)) {
            flags = WorkCompletion.FLAG_IMMEDIATE;
            value = (int) context.anyLong();
            request.work.immediate(value);
        }
        boolean folds =
                delivery instanceof ReliableDelivery && flags != WorkCompletion.FLAG_INVALIDATED && context.chance(10);
        byte[] data = folds ? calc(request) : context.noise(length(maxMessage(delivery)));
        if (!folds) {
            carry(request, data);
        }
        request.messages.add(ReceivedMessage.ofSend(data, flags, value));
        return true;
    }

    private boolean largeSend(Request request, DeliveryModel delivery) {
        byte[] header = context.noise(context.between(3, MAX_HEADER));
        int mss = context.between(1, maxMessage(delivery) - header.length);
        byte[] payload = context.noise(context.between(0, MAX_SEGMENTS * mss));
        for (int from = 0; from == 0 || from < payload.length; from += mss) {
            int part = Math.min(mss, payload.length - from);
            ByteBuffer segment =
                    ByteBuffer.allocate(header.length + part).put(header).put(payload, from, part);
            request.messages.add(ReceivedMessage.ofSend(
                    segment.put(0, (byte) (from / mss)).putChar(1, (char) from).array(), 0, 0));
        }
        request.length = payload.length;
        request.work.largeSend(ByteBuffer.wrap(header), mss);
        gather(request, payload);
        return delivery.receiveQueue.claim(request.messages.size());
    }

    /** Gives a calc request its operands, and returns the result that it must deliver. */
    private byte[] calc(Request request) {
        DeviceModel node = request.sendQueue.node;
        boolean adds = context.chance(50);
        long result = 0;
        for (int left = context.between(1, MAX_PIECES); left > 0; left--) {
            int at = node.memory.allocate(context, OPERAND);
            long value = node.memory.slice(at, OPERAND).getLong();
            result = adds ? result + value : result ^ value;
            request.work.addSge(node.local, at, OPERAND);
        }
        request.work.calc(adds ? CalcOperation.ADD : CalcOperation.BXOR, CalcType.UINT);
        request.length = OPERAND;
        request.onSuccess = () -> context.coverage.count("CALC");
        return ByteBuffer.allocate(OPERAND).putLong(result).array();
    }

    /** Picks a place for that many bytes, and returns its address. */
    private long place(Request request, DeliveryModel delivery, int length) {
        request.length = length;
        request.offset = context.chance(20) ? delivery.size - length : context.between(0, delivery.size - length);
        return delivery.region.address() + request.offset;
    }

    private int key(DeliveryModel delivery) {
        WindowModel window = delivery instanceof ReliableDelivery reliable ? reliable.window : null;
        return window != null && window.isUsable() && context.chance(50) ? window.use() : delivery.region.remoteKey();
    }

    private boolean write(Request request, DeliveryModel delivery) {
        boolean folds = delivery instanceof ReliableDelivery reliable
                && context.chance(10)
                && reliable.racingWrites(context).isEmpty();
        request.work.write(place(request, delivery, folds ? OPERAND : length(delivery.size)), key(delivery));
        if (can(request, Capability.WRITE_WITH_IMM) && context.chance(30) && delivery.receiveQueue.claim(1)) {
            request.work.immediate((int) request.work.id());
            request.messages.add(ReceivedMessage.ofWrite(request.length, request.work.immediate()));
        }
        byte[] data = folds ? calc(request) : delivery.dataFor(context, request.offset, request.length);
        if (!folds) {
            carry(request, data);
        }
        request.stored = data;
        return true;
    }

    /** Gives a read or an atomic a buffer for its answer. */
    static ScatteredBuffer addSink(RunContext context, Request request, int mostPieces) {
        ScatteredBuffer sink = new ScatteredBuffer(context, request.sendQueue.node, request.length, mostPieces);
        sink.addTo(request.work);
        request.sink = sink;
        return sink;
    }

    private void expectAnswer(Request request, byte[] expected, int mostPieces) {
        ScatteredBuffer sink = addSink(context, request, mostPieces);
        request.onSuccess = () -> {
            int wrong = Arrays.mismatch(expected, sink.collect());
            require(wrong < 0, request, " brought back a wrong byte at index ", wrong);
        };
    }

    private void read(Request request, ReliableDelivery delivery) {
        request.work.read(place(request, delivery, length(delivery.size)), key(delivery));
        expectAnswer(
                request,
                delivery.predict(request.offset, request.length),
                Math.min(MAX_PIECES, request.sendQueue.node.device.limit(Limit.MAX_SGE_RD)));
    }

    private void atomic(Request request, ReliableDelivery delivery) {
        request.length = Long.BYTES;
        request.offset = Long.BYTES * context.between(0, 1);
        long address = delivery.region.address() + request.offset;
        byte[] before = delivery.predict(request.offset, Long.BYTES);
        long old = AtomicCounterModel.toWord(before);
        long operand = context.anyLong();
        if (context.chance(50)) {
            request.work.fetchAndAdd(address, key(delivery), operand);
            request.stored = AtomicCounterModel.toBytes(old + operand);
        } else {
            boolean matches = context.chance(70);
            request.work.compareAndSwap(address, key(delivery), matches ? old : ~old, operand);
            request.stored = AtomicCounterModel.toBytes(matches ? operand : old);
        }
        expectAnswer(request, before, 1);
    }

    private void addToTally(Request request, AtomicCounterModel counter) {
        request.length = Long.BYTES;
        request.work.fetchAndAdd(counter.region.address(), counter.region.remoteKey(), 1);
        ScatteredBuffer sink = addSink(context, request, 1);
        request.onSuccess = () -> counter.onResult(request, AtomicCounterModel.toWord(sink.collect()));
        counter.onPosted();
    }

    /** Waits only for requests that were posted before, so that no waits can form a cycle. */
    private boolean waitForCompletions(Request request) {
        DeviceModel node = request.sendQueue.node;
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
