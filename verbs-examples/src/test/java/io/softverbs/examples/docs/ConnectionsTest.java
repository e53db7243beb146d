package io.softverbs.examples.docs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The code of docs/connections.md. */
class ConnectionsTest {
    private final ExecutorService server = Executors.newSingleThreadExecutor();
    private final Device device = Verbs.open("loop?fabric=connections-page");
    private final ProtectionDomain pd = device.allocateProtectionDomain();
    private final CompletionQueue cq = device.createCompletionQueue(16);
    private final MemoryRegion inbox = pd.register(ByteBuffer.allocateDirect(64), Access.LOCAL_WRITE);

    @AfterEach
    void close() {
        server.shutdownNow();
        device.close();
    }

    private Connection connect() throws InterruptedException {
        Connection connection = Connection.create(device);
        QueuePair qp = connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
        connection.connect(ServiceAddress.of("127.0.0.1", 7471));
        qp.postSend(new SendRequest().send().sge(inbox, 32, 5));
        return connection;
    }

    private void serveOne() throws InterruptedException {
        try (Listener listener = Listener.open(device, 7471);
                Connection connection = listener.awaitRequest()) {
            QueuePair qp = connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
            qp.postReceive(new ReceiveRequest().sge(inbox, 0, 64));
            connection.accept();
            connection.awaitDisconnect();
        }
    }

    private void serveAll() throws InterruptedException {
        EventChannel channel = EventChannel.create(device);
        ConnectionId listener = channel.createId();
        listener.bind(7471);
        listener.listen(4096);
        while (true) {
            ConnectionEvent event = channel.awaitEvent();
            ConnectionId id = event.id();
            if (event.type() == ConnectionEvent.Type.CONNECT_REQUEST) {
                QueuePair qp = id.createQueuePair(pd, QueuePairConfig.reliable(cq));
                qp.postReceive(new ReceiveRequest().sge(inbox, 0, 64));
                id.accept();
            } else if (event.type() != ConnectionEvent.Type.ESTABLISHED) {
                id.close(); // it has ended, one way or another
            }
        }
    }

    /** Tries until the server's thread listens, and asserts that a message arrives. */
    private void visit() throws InterruptedException {
        Connection connection = null;
        while (connection == null) {
            try {
                connection = connect();
            } catch (VerbsException e) {
                assertEquals(Errno.ECONNREFUSED, e.errno());
                Thread.sleep(5);
            }
        }
        WorkCompletion[] received = WorkCompletion.array(1);
        assertEquals(1, cq.poll(received, Duration.ofSeconds(20)));
        assertEquals(5, received[0].byteLength());
        connection.close();
    }

    @Test
    void theBlockingServerEndsWithItsClient() throws Exception {
        Future<?> served = server.submit(() -> {
            serveOne();
            return null;
        });
        visit();
        served.get();
    }

    @Test
    void theEventLoopServesClientAfterClient() throws InterruptedException {
        Future<?> serving = server.submit(() -> {
            serveAll();
            return null;
        });
        visit();
        visit();
        assertFalse(serving.isDone());
    }
}
