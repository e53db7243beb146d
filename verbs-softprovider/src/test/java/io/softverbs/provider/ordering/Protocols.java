package io.softverbs.provider.ordering;

import static io.softverbs.provider.ordering.Node.complete;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.provider.sim.Simulation;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;

/** Protocols with a mistake that people have made, each of which can be switched to its correct form. */
final class Protocols {
    enum Kind {
        OPTIMISTIC_READ,
        SEQUENCE_LOCK,
        PUBLISHING,
        EARLY_UNLOCK,
        MIXED_LOCK,
        MARKER_IN_FRONT,
        MARKER_AT_THE_END,
        LOST_WAKE_UP,
        LATE_RECEIVE
    }

    /** The protocol has not kept its promise. */
    static final class Broken extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    private static final int LINE = 64;
    private static final int ROUNDS = 6;
    private static final int LOCK = 8 * LINE;
    private static final Duration PAUSE = Duration.ofNanos(20_000);
    private static final VarHandle WORDS = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    private final Simulation sim;
    private final String spec;
    private final boolean correct;
    private final Node client;
    private final Node host;
    private final QueuePair qp;
    private final QueuePair hostQp;
    private final RemoteBuffer remote;
    private int lockHolders;

    Protocols(Simulation sim, String spec, boolean correct) {
        this.sim = sim;
        this.spec = spec;
        this.correct = correct;
        client = new Node(sim.open(spec));
        host = new Node(sim.open(spec));
        Node.Pair pair = client.connect(host);
        qp = pair.here();
        hostQp = pair.there();
        remote = host.memory.remoteBuffer();
    }

    void start(Kind kind) {
        switch (kind) {
            case OPTIMISTIC_READ -> optimisticRead();
            case SEQUENCE_LOCK -> sequenceLock();
            case PUBLISHING -> publishing();
            case EARLY_UNLOCK -> earlyUnlock();
            case MIXED_LOCK -> mixedLock();
            case MARKER_IN_FRONT -> marker(0);
            case MARKER_AT_THE_END -> marker(3 * LINE - Long.BYTES);
            case LOST_WAKE_UP -> lostWakeUp();
            case LATE_RECEIVE -> lateReceive();
        }
    }

    private interface Round {
        void run(long round) throws InterruptedException;
    }

    private void repeat(String thread, Round body) {
        sim.spawn(thread, () -> {
            for (long round = 1; round <= ROUNDS; round++) {
                body.run(round);
            }
        });
    }

    private static void require(boolean promise) {
        if (!promise) {
            throw new Broken();
        }
    }

    private SendRequest read(Node reader, int offset, int localOffset, int length) {
        return new SendRequest().read(remote, offset).sge(reader.memory, localOffset, length);
    }

    private static byte[] words(long... values) {
        ByteBuffer bytes = ByteBuffer.allocate(values.length * Long.BYTES).order(ByteOrder.nativeOrder());
        bytes.asLongBuffer().put(values);
        byte[] array = new byte[bytes.capacity()];
        bytes.get(0, array);
        return array;
    }

    /** Each of three lines has a version and a value. The broken reader compares only the first and the last version. */
    private void optimisticRead() {
        repeat("writer", round -> {
            for (long line = 0; line < 3; line++) {
                host.memory.put(line * LINE, words(round, round));
            }
            sim.sleep(PAUSE);
        });
        repeat("reader", round -> {
            complete(qp, read(client, 0, 0, 3 * LINE));
            MemoryRegion copy = client.memory;
            long version = copy.getLong(0);
            if (version == copy.getLong(2 * LINE) && (!correct || version == copy.getLong(LINE))) {
                require(copy.getLong(LINE + Long.BYTES) == version);
            }
        });
    }

    /** The version is odd while the data changes. */
    private void sequenceLock() {
        repeat("writer", round -> {
            host.memory.putLong(0, 2 * round - 1);
            host.memory.putLong(LINE, 2 * round);
            host.memory.putLong(0, 2 * round);
            sim.sleep(PAUSE);
        });
        repeat("reader", round -> {
            qp.postSend(read(client, 0, 0, 8));
            qp.postSend(read(client, LINE, 8, 8).fenced(correct));
            complete(qp, read(client, 0, 16, 8).fenced(correct));
            long version = client.memory.getLong(0);
            require(version % 2 == 1 || version != client.memory.getLong(16) || client.memory.getLong(8) == version);
        });
    }

    /** The news of a record travels by a queue, which stands for a socket. */
    private void publishing() {
        BlockingQueue<Long> news = sim.newQueue("news", ROUNDS);
        repeat("writer", round -> {
            complete(qp, new SendRequest().write(remote, round * LINE).inline(words(round)));
            if (correct) {
                complete(qp, read(client, 0, 0, 8));
            }
            news.put(round);
        });
        repeat("reader", round -> require(host.memory.getLong(news.take() * LINE) == round));
    }

    private void lock(Node node, QueuePair through) throws InterruptedException {
        do {
            complete(through, swapLock(node, 0, 1));
        } while (node.memory.getLong(LOCK + LINE) != 0);
    }

    private SendRequest swapLock(Node node, long from, long to) {
        return new SendRequest().compareAndSwap(remote, LOCK, from, to).sge(node.memory, LOCK + LINE, 8);
    }

    /** Two words that are equal whenever the lock is free. */
    private void earlyUnlock() {
        Node writer = new Node(sim.open(spec));
        QueuePair writerQp = writer.connect(host).here();
        repeat("writer", round -> {
            lock(writer, writerQp);
            writerQp.postSend(new SendRequest().write(remote, 0).inline(words(round)));
            writerQp.postSend(new SendRequest().write(remote, LINE).inline(words(round)));
            complete(writerQp, swapLock(writer, 1, 0));
        });
        repeat("reader", round -> {
            lock(client, qp);
            qp.postSend(read(client, 0, 0, LINE + 8));
            complete(qp, swapLock(client, 1, 0).fenced(correct));
            require(client.memory.getLong(0) == client.memory.getLong(LINE));
        });
    }

    private void mixedLock() {
        QueuePair toItself = host.connect(host).here();
        ByteBuffer memory = host.memory.buffer();
        repeat("client", round -> {
            lock(client, qp);
            holdLock();
            complete(qp, swapLock(client, 1, 0));
        });
        repeat("host", round -> {
            if (correct) {
                lock(host, toItself);
                holdLock();
                complete(toItself, swapLock(host, 1, 0));
                return;
            }
            while (!WORDS.compareAndSet(memory, LOCK, 0L, 1L)) {
                sim.sleep(PAUSE);
            }
            holdLock();
            host.memory.putLong(LOCK, 0);
            sim.sleep(PAUSE);
        });
    }

    private void holdLock() throws InterruptedException {
        require(++lockHolders == 1);
        sim.sleep(PAUSE);
        lockHolders--;
    }

    /** An entry of three lines in one WRITE. The reader polls a marker in it, or else waits for an immediate. */
    private void marker(int markerOffset) {
        for (int offset = 0; offset < 3 * LINE; offset += Long.BYTES) {
            client.memory.putLong(offset, 7);
        }
        hostQp.postReceive(new ReceiveRequest());
        SendRequest write = new SendRequest().write(remote, 0).sge(client.memory, 0, 3 * LINE);
        sim.spawn("writer", () -> complete(qp, correct ? write.immediate(1) : write));
        sim.spawn("reader", () -> {
            if (correct) {
                Node.await(host.receives);
            }
            while (host.memory.getLongAcquire(markerOffset) == 0) {
                Thread.onSpinWait();
            }
            require(host.memory.getLong(LINE) == 7);
        });
    }

    /** The broken receiver polls, arms and waits, so a message between the poll and the arming wakes nobody. */
    private void lostWakeUp() {
        CompletionChannel channel = host.device.createCompletionChannel();
        CompletionQueue cq = host.device.createCompletionQueue(
                CompletionQueueConfig.ofCapacity(4).channel(channel));
        QueuePair receiver = host.pd.createQueuePair(QueuePairConfig.reliable(cq));
        QueuePair sender = client.pd.createQueuePair(QueuePairConfig.reliable(client.receives));
        LocalConnection.open(sender, receiver);
        receiver.postReceive(new ReceiveRequest());
        sim.spawn("sender", () -> complete(sender, new SendRequest().send()));
        sim.spawn("receiver", () -> {
            WorkCompletion[] batch = WorkCompletion.array(1);
            while (cq.poll(batch) == 0) {
                cq.requestNotification();
                if (correct && cq.poll(batch) > 0) {
                    return;
                }
                require(channel.awaitEvent(Duration.ofSeconds(1)) != null);
            }
        });
    }

    /** The broken client posts the receive for an answer just after its question, and nothing retries for it. */
    private void lateReceive() {
        QueuePair asker = client.pd.createQueuePair(QueuePairConfig.reliable(client.receives));
        QueuePair server = host.pd.createQueuePair(QueuePairConfig.reliable(host.receives));
        if (client.device.transport() == TransportType.IWARP) {
            LocalConnection.open(asker, server);
        } else {
            LocalConnection.open(asker, new QueuePairAttributes(), server, new QueuePairAttributes().rnrRetry(0));
        }
        server.postReceive(new ReceiveRequest());
        sim.spawn("server", () -> {
            Node.await(host.receives);
            server.postSend(new SendRequest().send());
        });
        sim.spawn("client", () -> {
            if (correct) {
                asker.postReceive(new ReceiveRequest());
            }
            asker.postSend(new SendRequest().send());
            if (!correct) {
                asker.postReceive(new ReceiveRequest());
            }
            WorkCompletion answer = client.receives.awaitCompletion(Duration.ofSeconds(1));
            require(answer != null && answer.isSuccess());
        });
    }
}
