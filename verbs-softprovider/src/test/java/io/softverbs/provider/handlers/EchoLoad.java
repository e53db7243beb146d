package io.softverbs.provider.handlers;

import static io.softverbs.provider.handlers.EchoServer.WINDOW;
import static org.junit.jupiter.api.Assertions.assertEquals;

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
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Clients of an {@link EchoServer} on one executor. Nothing has a timeout, so a lost event stops them for good. */
final class EchoLoad {
    // Many more than the window, because an echo can overtake the acknowledgement of its message.
    private static final int SENDS = 64;

    private final List<Client> clients = new ArrayList<>();
    private final ByteBuffer message = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder());
    private final Executor loop;
    private CompletableFuture<Long> done;
    private long echoed;
    private long wanted;

    /** Connects them all at once, and waits for that. */
    EchoLoad(Device device, ServiceAddress server, int count, Executor loop) {
        this.loop = loop;
        ProtectionDomain pd = device.allocateProtectionDomain();
        CompletionChannel channel = device.createCompletionChannel();
        channel.onCompletion(loop, (cq, completion) -> {
            try {
                ((Client) cq.context()).onCompletion(completion.orThrow());
            } catch (RuntimeException | AssertionError e) {
                done.completeExceptionally(e);
            }
        });
        for (int i = 0; i < count; i++) {
            clients.add(new Client(pd, channel, i));
        }
        clients.stream()
                .map(client -> client.connection.connectAsync(server))
                .toList()
                .forEach(CompletableFuture::join);
    }

    /** Has each client send that many more messages, and returns a future of how many have come back in all. */
    CompletableFuture<Long> exchange(int messagesEach) {
        done = new CompletableFuture<>();
        loop.execute(() -> {
            wanted += (long) messagesEach * clients.size();
            for (Client client : clients) {
                client.last += messagesEach;
                client.send();
            }
        });
        return done;
    }

    void disconnect() {
        loop.execute(() -> clients.forEach(client -> client.connection.close()));
    }

    private final class Client {
        final Connection connection;
        final QueuePair qp;
        final MemoryRegion inbox;
        final int window;
        // Each client counts from a number of its own.
        long sent;
        long answered;
        long last;

        Client(ProtectionDomain pd, CompletionChannel channel, int number) {
            sent = (long) number << 32;
            answered = sent;
            last = sent;
            window = 1 + number % WINDOW;
            CompletionQueue cq = pd.device().createCompletionQueue(SENDS + WINDOW, channel);
            cq.setContext(this);
            connection = Connection.create(pd.device());
            QueuePairConfig config = QueuePairConfig.reliable(cq).maxInlineData(Long.BYTES);
            qp = connection.createQueuePair(
                    pd, config.maxReceiveRequests(WINDOW).maxSendRequests(SENDS));
            inbox = pd.register(ByteBuffer.allocateDirect(WINDOW * Long.BYTES), Access.LOCAL_WRITE);
        }

        void send() {
            for (; sent < last && sent - answered < window; sent++) {
                long offset = sent % WINDOW * Long.BYTES;
                qp.postReceive(new ReceiveRequest().id(offset).sge(inbox, offset, Long.BYTES));
                qp.postSend(new SendRequest()
                        .send()
                        .inline(message.putLong(0, sent))
                        .signaled());
            }
        }

        void onCompletion(WorkCompletion completion) {
            if (completion.opcode() == CompletionOpcode.RECEIVE) {
                assertEquals(answered++, inbox.getLong(completion.id()));
                send();
                if (++echoed == wanted) {
                    done.complete(echoed);
                }
            }
        }
    }
}
