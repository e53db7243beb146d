package io.softverbs.examples.rping;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One end of rping's connection. Its messages have 16 bytes and name a buffer; the two ends send them in turn. */
final class PingLink implements AutoCloseable {
    private static final int MESSAGE_BYTES = 16;
    private static final int DEPTH = 16;
    private static final long TOLD = 1;
    private static final long HEARD = 2;
    private static final long MOVED = 3;
    // On RoCE a disconnect flushes nothing at the peer, so a wait for completions looks for one this often.
    private static final Duration GLANCE = Duration.ofMillis(20);

    private final End end;
    private final Connection connection;
    private final ProtectionDomain pd;
    private final CompletionQueue cq;
    private final QueuePair qp;
    private final List<MemoryRegion> regions = new ArrayList<>();
    private final MemoryRegion inbox;
    private final WorkCompletion[] completion = WorkCompletion.array(1);
    private boolean heard;

    /** Memory that the other end may read or write. */
    record Buffer(long address, int key, long size) {
        static Buffer of(MemoryRegion region) {
            return new Buffer(region.address(), region.remoteKey(), region.length());
        }
    }

    PingLink(End end, Connection connection) {
        this.end = end;
        this.connection = connection;
        pd = end.device().allocateProtectionDomain();
        cq = end.device().createCompletionQueue(2 * DEPTH);
        qp = connection.createQueuePair(
                pd,
                QueuePairConfig.reliable(cq)
                        .maxSendRequests(DEPTH)
                        .maxReceiveRequests(1)
                        .maxInlineData(MESSAGE_BYTES));
        inbox = register(MESSAGE_BYTES, Access.LOCAL_WRITE);
        listen();
    }

    MemoryRegion register(int size, Access... access) {
        MemoryRegion region = pd.register(Devices.allocate(size), access);
        regions.add(region);
        return region;
    }

    static String untilNul(byte[] bytes) {
        String text = new String(bytes, StandardCharsets.ISO_8859_1);
        return text.indexOf(0) < 0 ? text : text.substring(0, text.indexOf(0));
    }

    void connect() throws InterruptedException {
        connection.connect(end.serverAddress(), parameters());
    }

    void accept() throws InterruptedException {
        connection.accept(parameters());
    }

    private ConnectionParameters parameters() {
        return new ConnectionParameters()
                .responderResources(1)
                .initiatorDepth(1)
                .timeout(end.timeout());
    }

    private void listen() {
        qp.postReceive(new ReceiveRequest().id(HEARD).sge(inbox, 0, MESSAGE_BYTES));
    }

    void tell(Buffer buffer) {
        ByteBuffer message = ByteBuffer.allocate(MESSAGE_BYTES);
        message.putLong(buffer.address).putInt(buffer.key).putInt((int) buffer.size);
        qp.postSend(new SendRequest().id(TOLD).send().inline(message.array()).signaled());
    }

    /** Posts a read or a write and waits for it. */
    void run(SendRequest request) throws InterruptedException {
        qp.postSend(request.id(MOVED).signaled());
        if (!await(MOVED)) {
            throw hungUp();
        }
    }

    /** Returns the next message, or null if the other end has disconnected. */
    @Nullable
    Buffer awaitMessage() throws InterruptedException {
        if (!heard && !await(HEARD)) {
            return null;
        }
        heard = false;
        byte[] bytes = new byte[MESSAGE_BYTES];
        inbox.get(0, bytes);
        listen();
        ByteBuffer message = ByteBuffer.wrap(bytes);
        return new Buffer(message.getLong(), message.getInt(), Integer.toUnsignedLong(message.getInt()));
    }

    Buffer expectMessage() throws InterruptedException {
        Buffer message = awaitMessage();
        if (message == null) {
            throw hungUp();
        }
        return message;
    }

    private Failure hungUp() {
        return Failure.hangUp(end.hungUp().getMessage() + " (" + completion[0].explanation() + ")");
    }

    /** Waits for a request to succeed, and returns false if the connection ends first. */
    private boolean await(long id) throws InterruptedException {
        long deadline = System.nanoTime() + end.timeout().toNanos();
        while (true) {
            if (cq.poll(completion, GLANCE) == 0) {
                if (!connection.awaitDisconnect(Duration.ZERO) && System.nanoTime() - deadline > 0) {
                    throw end.silence();
                }
                continue;
            }
            WorkCompletion done = completion[0];
            if (done.status() == CompletionStatus.WR_FLUSH_ERR) {
                return false;
            }
            if (!done.isSuccess()) {
                throw end.failed(done);
            }
            if (done.id() == HEARD && done.byteLength() != MESSAGE_BYTES) {
                throw end.stranger();
            }
            heard |= done.id() == HEARD;
            if (done.id() == id) {
                return true;
            }
        }
    }

    /** Ends the connection, and stays until the other end knows. */
    void disconnect() throws InterruptedException {
        connection.disconnect();
        connection.awaitDisconnect();
    }

    @Override
    public void close() {
        connection.close();
        regions.forEach(MemoryRegion::close);
        cq.close();
        pd.close();
    }
}
