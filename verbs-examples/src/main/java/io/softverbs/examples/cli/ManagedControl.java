package io.softverbs.examples.cli;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Mtu;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** A control connection made by the connection manager; its messages are SENDs. */
final class ManagedControl implements Control {
    private static final int MAX_MESSAGE = 256;
    private static final int DEPTH = 8;
    // Wireshark tries a send as RPC-over-RDMA, and calls a very short one malformed.
    private static final int FAREWELL_BYTES = 32;

    private final End end;
    private final @Nullable Listener listener;
    private final ProtectionDomain pd;
    private final MemoryRegion buffers;
    private final CompletionQueue cq;
    private final WorkCompletion[] completion = WorkCompletion.array(1);
    private final Deque<Connection> connections = new ArrayDeque<>();
    private final Deque<byte[]> arrived = new ArrayDeque<>();
    private int sent;

    private ManagedControl(End end) {
        this.end = end;
        pd = end.device().allocateProtectionDomain();
        buffers = pd.register(Devices.allocate(2 * DEPTH * MAX_MESSAGE), Access.LOCAL_WRITE);
        cq = end.device().createCompletionQueue(2 * DEPTH);
        listener = end.isClient()
                ? null
                : Listener.open(end.device(), end.listenAddress().port());
    }

    static ManagedControl open(End end) throws InterruptedException {
        ManagedControl control = new ManagedControl(end);
        if (control.listener != null) {
            end.listening(control.listener.address());
            control.establishFirst(control.listener.awaitRequest());
            return control;
        }
        long start = System.nanoTime();
        while (true) {
            try {
                control.establishFirst(Connection.create(end.device()));
                return control;
            } catch (VerbsException e) {
                control.close();
                if (e.errno() != Errno.ECONNREFUSED || !TcpControl.pauseForServer(end, start)) {
                    throw e;
                }
            }
        }
    }

    private void establishFirst(Connection connection) throws InterruptedException {
        connections.add(connection);
        connection.createQueuePair(
                pd, QueuePairConfig.reliable(cq).maxSendRequests(DEPTH).maxReceiveRequests(DEPTH));
        for (int slot = 0; slot < DEPTH; slot++) {
            postReceive(slot);
        }
        establish(connection, new ConnectionParameters());
    }

    private void establish(Connection connection, ConnectionParameters parameters) throws InterruptedException {
        parameters.timeout(end.timeout());
        if (end.isClient()) {
            connection.connect(end.serverAddress(), parameters);
        } else {
            connection.accept(parameters);
        }
    }

    private void postReceive(long slot) {
        connections
                .getFirst()
                .queuePair()
                .postReceive(new ReceiveRequest().id(slot).sge(buffers, slot * MAX_MESSAGE, MAX_MESSAGE));
    }

    @Override
    public void send(byte[] message) throws InterruptedException {
        long offset = (long) (DEPTH + sent++ % DEPTH) * MAX_MESSAGE;
        buffers.put(offset, message);
        SendRequest request =
                new SendRequest().send().sge(buffers, offset, message.length).signaled();
        while (!connections.getFirst().queuePair().tryPostSend(request)) {
            awaitCompletion();
        }
    }

    @Override
    public byte[] receive(int length) throws InterruptedException {
        while (arrived.isEmpty()) {
            awaitCompletion();
        }
        byte[] message = arrived.remove();
        if (message.length != length) {
            throw end.stranger();
        }
        return message;
    }

    private void awaitCompletion() throws InterruptedException {
        // Wait in short slices and look for a disconnection between them, since on RoCE one flushes nothing.
        for (long slice = 0; slice < 10 * end.timeout().toSeconds(); slice++) {
            if (cq.poll(completion, Duration.ofMillis(100)) > 0) {
                take(completion[0]);
                return;
            }
            flushIfDisconnected();
        }
        throw end.silence();
    }

    private void flushIfDisconnected() throws InterruptedException {
        connections.getFirst().awaitDisconnect(Duration.ZERO);
    }

    private void take(WorkCompletion done) {
        if (!done.isSuccess()) {
            throw done.status() == CompletionStatus.WR_FLUSH_ERR ? end.hungUp() : new Failure(done.toString());
        }
        if (done.opcode() == CompletionOpcode.RECEIVE) {
            byte[] message = new byte[(int) done.byteLength()];
            buffers.get(done.id() * MAX_MESSAGE, message);
            arrived.add(message);
            postReceive(done.id());
        }
    }

    @Override
    public boolean hasMessage() {
        while (arrived.isEmpty() && cq.poll(completion) > 0) {
            take(completion[0]);
        }
        return !arrived.isEmpty();
    }

    @Override
    public QueuePair connect(ProtectionDomain domain, QueuePairConfig config, @Nullable Mtu mtu, int ackTimeout)
            throws InterruptedException {
        Connection connection =
                listener == null ? Connection.create(end.device()) : listener.awaitRequest(end.timeout());
        if (connection == null) {
            throw end.silence();
        }
        connections.add(connection);
        QueuePair qp = connection.createQueuePair(domain, config);
        establish(connection, new ConnectionParameters().ackTimeout(ackTimeout));
        return qp;
    }

    @Override
    public void finish() throws InterruptedException {
        if (end.isClient()) {
            send(new byte[FAREWELL_BYTES]);
            connections.getFirst().awaitDisconnect(end.timeout());
        } else {
            receive(FAREWELL_BYTES);
            connections.getFirst().disconnect();
            // Stay long enough to resend a lost disconnect request, or the client would wait for its whole timeout.
            connections.getFirst().awaitDisconnect(Duration.ofSeconds(2));
        }
    }

    @Override
    public void close() {
        connections.forEach(Connection::close);
        connections.clear();
        if (listener != null) {
            listener.close();
        }
    }
}
