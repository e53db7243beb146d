package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A device with an application that posts well-formed requests, and checks that each ends once. */
final class Host {
    static final long ACCESS_KEY = 0x5EC2E7;
    static final int QUEUE_DEPTH = 8;

    private static final long[] LENGTHS = {8, 0, 1, 255, 256, 257, 600, GuardedRegions.INNER_BYTES};

    final Device device;
    final ProtectionDomain pd;
    final CompletionQueue cq;
    final GuardedRegions memory;
    final List<QueuePair> queuePairs = new ArrayList<>();

    private final Map<Long, QueuePair> outstanding = new HashMap<>();
    private final WorkCompletion[] batch = WorkCompletion.array(8);
    private long lastId;
    private int receives;

    Host(Device device, long secret, boolean withMargins) {
        this.device = device;
        pd = device.allocateProtectionDomain();
        cq = device.createCompletionQueue(128);
        memory = new GuardedRegions(pd, secret, withMargins);
    }

    QueuePairConfig config(QueuePairType type) {
        return QueuePairConfig.of(type)
                .sendCq(cq)
                .receiveCq(cq)
                .maxSendRequests(QUEUE_DEPTH)
                .maxReceiveRequests(QUEUE_DEPTH)
                .maxSendSges(2)
                .maxReceiveSges(2)
                .maxInlineData(32);
    }

    QueuePair add(QueuePair qp) {
        queuePairs.add(qp);
        return qp;
    }

    /** Expects no more completions of a queue pair, which is about to close. */
    void forget(QueuePair qp) {
        queuePairs.remove(qp);
        outstanding.values().removeIf(qp::equals);
    }

    /** Returns a receive in two entries or, now and then, a short one. Each ends at the margin. */
    ReceiveRequest receive() {
        if (++receives % 3 == 0) {
            return new ReceiveRequest()
                    .sge(memory.local, GuardedRegions.MARGIN + GuardedRegions.INNER_BYTES - 300, 300);
        }
        return new ReceiveRequest()
                .addSge(memory.local, GuardedRegions.MARGIN, 100)
                .addSge(memory.local, GuardedRegions.MARGIN + 100, GuardedRegions.INNER_BYTES - 100);
    }

    /** Returns a request with any operation that crosses the wire, at or just past an edge of a peer's memory. */
    SendRequest request(Input input, GuardedRegions remote) {
        int operation = input.below(9);
        GuardedRegions.Target target = input.oneIn(4) ? input.pick(remote.targets) : remote.targets.get(0);
        long length = operation >= 7 ? Long.BYTES : input.oneOf(LENGTHS);
        long last = target.length() - length;
        long address = target.address() + input.oneOf(0, 0, 0, 0, 0, 0, last, last, last + 1, last + Long.BYTES, -1);
        SendRequest request = new SendRequest();
        if (length > 100) {
            request.addSge(memory.local, GuardedRegions.MARGIN + GuardedRegions.INNER_BYTES - 100, 100);
        }
        request.addSge(memory.local, GuardedRegions.MARGIN, length > 100 ? length - 100 : length);
        return switch (operation) {
            case 0 -> request.send();
            case 1 -> request.send().immediate(7).solicited();
            case 2 -> request.send().invalidate(remote.window.remoteKey());
            case 3 ->
                request.clearSges().send().inline(new byte[(int) length % 33]).fenced();
            case 4 -> request.write(address, target.remoteKey());
            case 5 -> request.write(address, target.remoteKey()).immediate(7);
            case 6 -> request.read(address, target.remoteKey());
            case 7 -> request.fetchAndAdd(address, target.remoteKey(), 1);
            default -> request.compareAndSwap(address, target.remoteKey(), 0, 1);
        };
    }

    /** Posts a request, unless the queue pair is full or cannot do that. */
    void post(QueuePair qp, SendRequest request) {
        long id = ++lastId;
        attempt(() -> {
            if (qp.tryPostSend(request.id(id).signaled())) {
                outstanding.put(id, qp);
            }
        });
    }

    /** Calls a verb that the state of things may forbid. It may refuse, but only in the way that verbs do. */
    static void attempt(Runnable verb) {
        try {
            verb.run();
        } catch (VerbsException e) {
            assertNotEquals(Errno.EDEADLK, e.errno(), e::toString);
        }
    }

    void poll() {
        for (int count = cq.poll(batch); count > 0; count = cq.poll(batch)) {
            for (int i = 0; i < count; i++) {
                WorkCompletion completion = batch[i];
                assertTrue(completion.id() == 0 || outstanding.remove(completion.id()) != null, completion::toString);
                if (completion.id() == 0 && completion.isSuccess() && completion.opcode() == CompletionOpcode.RECEIVE) {
                    assertTrue(completion.byteLength() <= GuardedRegions.INNER_BYTES, completion::toString);
                }
            }
        }
    }

    /** Fails every queue pair, and returns the requests that gave no completion even then. */
    Set<Long> flush() {
        poll();
        for (QueuePair qp : queuePairs) {
            if (qp.state() != QueuePairState.RESET) {
                qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
            }
        }
        poll();
        return outstanding.keySet();
    }
}
