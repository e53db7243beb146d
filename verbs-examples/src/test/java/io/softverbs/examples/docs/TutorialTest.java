package io.softverbs.examples.docs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.RequestFailedException;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The code of docs/tutorial.md. */
class TutorialTest {
    static WorkCompletion await(CompletionQueue cq) throws InterruptedException {
        WorkCompletion completion = cq.awaitCompletion(Duration.ofSeconds(10));
        if (completion == null) {
            throw new IllegalStateException("nothing completed");
        }
        return completion.orThrow();
    }

    @Test
    void sendWriteReadAndAdd() throws InterruptedException {
        try (Device device = Verbs.open("loop")) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue clientCq = device.createCompletionQueue(64);
            CompletionQueue serverCq = device.createCompletionQueue(64);
            QueuePair client = pd.createQueuePair(QueuePairConfig.reliable(clientCq));
            QueuePair server = pd.createQueuePair(QueuePairConfig.reliable(serverCq));
            LocalConnection.open(client, server);

            MemoryRegion local = pd.register(ByteBuffer.allocateDirect(4096), Access.LOCAL_WRITE);
            MemoryRegion remote = pd.register(
                    ByteBuffer.allocateDirect(4096),
                    Access.LOCAL_WRITE,
                    Access.REMOTE_WRITE,
                    Access.REMOTE_READ,
                    Access.REMOTE_ATOMIC);

            server.postReceive(new ReceiveRequest().id(1).sge(remote, 0, 1024));
            local.put(0, "hello".getBytes(StandardCharsets.UTF_8));
            client.postSend(new SendRequest().id(2).send().sge(local, 0, 5).signaled());

            long received = await(serverCq).byteLength(); // 5
            await(clientCq); // now the bytes of local may change again
            assertEquals(5, received);

            byte[] offer = remote.remoteBuffer().toBytes();
            RemoteBuffer shared = RemoteBuffer.fromBytes(offer); // at the peer

            local.putLong(0, 40);
            client.postSend(new SendRequest().write(shared, 2048).sge(local, 0, 8));
            client.postSend(new SendRequest().fetchAndAdd(shared, 2048, 2).sge(local, 8, 8));
            client.postSend(
                    new SendRequest().read(shared, 2048).sge(local, 16, 8).signaled());
            await(clientCq);

            long before = local.getLong(8); // 40
            long after = local.getLong(16); // 42
            assertEquals(List.of(40L, 42L), List.of(before, after));

            client.setName("client");
            remote.setName("counters");
            client.postSend(new SendRequest().id(3).write(shared, 4090).sge(local, 0, 8));
            String failure = assertThrows(RequestFailedException.class, () -> await(clientCq))
                    .getMessage();
            assertTrue(failure.contains("REM_ACCESS_ERR") && failure.contains("\"client\""), failure);
            assertTrue(failure.contains("ends 2 bytes past the end of the region \"counters\""), failure);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop", "roce:127.0.0.1:0", "iwarp:127.0.0.1"})
    void connectByAddress(String spec) throws Exception {
        try (Device serverDevice = Verbs.open(spec);
                Device clientDevice = Verbs.open(spec)) {
            Listener listener = Listener.open(serverDevice, 0);
            FutureTask<Long> server = new FutureTask<>(() -> serve(serverDevice, listener));
            new Thread(server).start();
            greet(clientDevice, listener.address());
            assertEquals(2, server.get());
        }
    }

    private static long serve(Device device, Listener listener) throws InterruptedException {
        ProtectionDomain pd = device.allocateProtectionDomain();
        CompletionQueue cq = device.createCompletionQueue(64);
        MemoryRegion inbox = pd.register(ByteBuffer.allocateDirect(1024), Access.LOCAL_WRITE);

        Connection connection = listener.awaitRequest();
        QueuePair qp = connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
        qp.postReceive(new ReceiveRequest().sge(inbox, 0, 1024)); // before the client can send
        connection.accept();
        return await(cq).byteLength();
    }

    private static void greet(Device device, ServiceAddress address) throws InterruptedException {
        ProtectionDomain pd = device.allocateProtectionDomain();
        CompletionQueue cq = device.createCompletionQueue(64);

        Connection connection = Connection.create(device);
        QueuePair qp =
                connection.createQueuePair(pd, QueuePairConfig.reliable(cq).maxInlineData(64));
        connection.connect(address); // such as ServiceAddress.of("127.0.0.1", 7471)
        qp.postSend(new SendRequest().send().inline(new byte[] {'h', 'i'}).signaled());
        await(cq);
    }
}
