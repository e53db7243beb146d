package io.softverbs.examples.pingpong;

import io.softverbs.api.Access;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import io.softverbs.provider.SoftDevice;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The exchange of messages. The client sends first on every queue pair; after that, each end sends again on a queue
 * pair once its last send there has completed and a message has arrived.
 */
final class PingPongLoop {

    private static final int PAGE = 4096;

    // For about this long the JIT compiler is at work, and takes the cores that the two ends need.
    private static final double COMPILER_MICROS = 10e6;

    private final End end;
    private final TimedPingPong flags;
    private final ProtectionDomain pd;
    private final CompletionWaiter completions;
    private final Map<Integer, PingPongEnd> ends = new LinkedHashMap<>();
    private final SendRequest send = new SendRequest().send().signaled();
    private final ReceiveRequest receive = new ReceiveRequest();
    private final ByteBuffer inbox;
    private final MemoryRegion inboxRegion;
    private final int headroom;
    private final int receiveDepth;
    private @Nullable SharedReceiveQueue srq;
    private int posted;
    private int sent;
    private int received;

    /** Allocates for that many queue pairs, whose receives need {@code headroom} bytes before the message. */
    PingPongLoop(End end, TimedPingPong flags, int queuePairs, int headroom) {
        this.end = end;
        this.flags = flags;
        this.headroom = headroom;
        Failure.requireRange(
                "-r", flags.receiveDepth, 1, end.device().limit(queuePairs > 1 ? Limit.MAX_SRQ_WR : Limit.MAX_QP_WR));
        // Unchecked messages all land in one place. Checked ones need a buffer each, so only what is needed is posted.
        receiveDepth = flags.check ? Math.min(flags.receiveDepth, queuePairs + 1) : flags.receiveDepth;
        pd = end.device().allocateProtectionDomain();
        completions = new CompletionWaiter(end, receiveDepth + queuePairs, flags.events);
        inbox = Devices.allocate((flags.check ? receiveDepth : 1L) * (headroom + flags.size));
        inboxRegion = pd.register(inbox, Access.LOCAL_WRITE);
        if (!flags.check) {
            end.device().extension(SoftDevice.class).ifPresent(soft -> soft.allowOverlap(inboxRegion));
        }
        ByteBuffer message = Devices.allocate(flags.size);
        for (int i = 0; i < flags.size; i++) {
            message.put(i, flags.check && i % PAGE == 0 ? 0 : flags.fill);
        }
        send.sge(pd.register(message), 0, flags.size);
    }

    ProtectionDomain domain() {
        return pd;
    }

    /** Returns the request that every send posts, for a datagram's destination to be set. */
    SendRequest request() {
        return send;
    }

    /** Makes the queue pairs that are configured from now on share their receives. */
    void shareReceives() {
        srq = pd.createSharedReceiveQueue(receiveDepth, 1);
    }

    QueuePairConfig config(QueuePairType type) {
        QueuePairConfig config = QueuePairConfig.of(type)
                .sendCq(completions.queue())
                .receiveCq(completions.queue())
                .maxSendRequests(1);
        return srq == null ? config.maxReceiveRequests(receiveDepth) : config.sharedReceiveQueue(srq);
    }

    void add(QueuePair qp) {
        ends.put(qp.number(), new PingPongEnd(qp, end.isClient()));
    }

    void create(QueuePairType type) {
        add(pd.createQueuePair(config(type)));
    }

    List<QueuePair> queuePairs() {
        return ends.values().stream().map(PingPongEnd::queuePair).toList();
    }

    void postReceives() {
        QueuePair first = queuePairs().get(0);
        for (long slot = 0; slot < receiveDepth; slot++) {
            postReceive(first, flags.check ? slot * (headroom + flags.size) : 0);
        }
    }

    private void postReceive(QueuePair qp, long offset) {
        receive.id(offset).sge(inboxRegion, offset, headroom + flags.size);
        if (srq == null) {
            qp.postReceive(receive);
        } else {
            srq.postReceive(receive);
        }
    }

    void play() throws InterruptedException {
        long start = System.nanoTime();
        ends.values().forEach(this::sendIfDue);
        try {
            while (sent < flags.iterations || received < flags.iterations) {
                handle(completions.next());
            }
        } catch (Failure e) {
            throw e.after("sent " + sent + " and received " + received + " of " + flags.iterations + " messages");
        }
        double micros = (System.nanoTime() - start) / 1e3;
        long bytes = 2L * flags.size * flags.iterations;
        end.out()
                .printf(
                        Locale.ROOT,
                        "%d bytes in %.2f seconds = %.2f Mbit/sec%n",
                        bytes,
                        micros / 1e6,
                        bytes * 8.0 / micros);
        end.out()
                .printf(
                        Locale.ROOT,
                        "%d iters in %.2f seconds = %.2f usec/iter%n",
                        flags.iterations,
                        micros / 1e6,
                        micros / flags.iterations);
        if (micros < COMPILER_MICROS) {
            end.err()
                    .println(
                            "warning: so short a run measures a cold JVM; 'softverbs perf send-lat' measures a warm one");
        }
    }

    private void handle(WorkCompletion done) {
        PingPongEnd end = Objects.requireNonNull(ends.get(done.queuePairNumber()));
        if (end.note(done)) {
            if (flags.check) {
                checkAndClear((int) done.id() + headroom, done.byteLength() - headroom);
            }
            received++;
            postReceive(end.queuePair(), done.id());
        } else {
            sent++;
        }
        sendIfDue(end);
    }

    private void sendIfDue(PingPongEnd end) {
        if (posted < flags.iterations && end.sendIfDue(send.id(posted))) {
            posted++;
        }
    }

    private void checkAndClear(int offset, long length) {
        if (length != flags.size) {
            throw new Failure("a message has " + length + " bytes, not " + flags.size + "; give both ends the same -s");
        }
        for (int i = 0; i < length; i++) {
            byte value = inbox.get(offset + i);
            // An end that checks zeroes the first byte of each page, and one that does not leaves it.
            if (value != flags.fill && !(value == 0 && i % PAGE == 0)) {
                throw new Failure(String.format(
                        "invalid data in page %d: byte %d is 0x%02x, not 0x%02x", i / PAGE, i, value, flags.fill));
            }
            inbox.put(offset + i, (byte) -1);
        }
    }
}
