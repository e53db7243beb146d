package io.softverbs.provider.handlers;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.Executor;

/** The server of docs/event-loops.md. It sends each message back. */
final class EchoServer {
    /** How many messages a client may have unanswered. */
    static final int WINDOW = 4;

    // A client can have its reply, and send again, before this end has seen that reply complete.
    private static final int SLOTS = 2 * WINDOW;
    private static final int SLOT_BYTES = 256;

    final Listener listener;

    private final ProtectionDomain pd;
    private final CompletionChannel channel;
    private final ReceiveRequest receive = new ReceiveRequest();
    private final SendRequest reply = new SendRequest().send().signaled();

    @SuppressWarnings("FutureReturnValueIgnored") // the last stage takes every outcome
    EchoServer(Device device, int port, Executor loop) {
        pd = device.allocateProtectionDomain();
        channel = device.createCompletionChannel();
        channel.onCompletion(loop, (cq, completion) -> ((Client) cq.context()).onCompletion(completion));
        device.onEvent(loop, event -> System.err.println(event.explanation()));

        listener = Listener.open(device, port);
        listener.onRequest(loop, connection -> {
            Client client = new Client(connection);
            connection
                    .acceptAsync(new ConnectionParameters().minRnrTimer(Duration.ofMillis(1)))
                    .thenCompose(Connection::whenDisconnected)
                    .whenCompleteAsync((ended, failure) -> client.close(), loop);
        });
    }

    private final class Client {
        private final Connection connection;
        private final CompletionQueue cq;
        private final QueuePair qp;
        private final MemoryRegion slots;

        Client(Connection connection) {
            this.connection = connection;
            cq = pd.device().createCompletionQueue(SLOTS, channel);
            cq.setContext(this);
            QueuePairConfig config = QueuePairConfig.reliable(cq);
            qp = connection.createQueuePair(pd, config.maxReceiveRequests(SLOTS).maxSendRequests(SLOTS));
            qp.setName("client " + connection.remoteAddress());
            slots = pd.register(ByteBuffer.allocateDirect(SLOTS * SLOT_BYTES), Access.LOCAL_WRITE);
            for (long offset = 0; offset < slots.length(); offset += SLOT_BYTES) {
                qp.postReceive(receive.id(offset).sge(slots, offset, SLOT_BYTES));
            }
        }

        void onCompletion(WorkCompletion completion) {
            long offset = completion.id();
            if (!completion.isSuccess()) {
                close();
            } else if (completion.opcode() == CompletionOpcode.RECEIVE) {
                qp.postSend(reply.id(offset).sge(slots, offset, completion.byteLength()));
            } else {
                qp.postReceive(receive.id(offset).sge(slots, offset, SLOT_BYTES));
            }
        }

        void close() {
            connection.close();
            cq.close();
            slots.close();
        }
    }
}
