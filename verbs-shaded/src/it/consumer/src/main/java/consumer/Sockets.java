package consumer;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import java.nio.ByteBuffer;
import java.time.Duration;

/** Passes a message through each kind of socket. The argument is the {@code io} of RoCE on Linux. */
public final class Sockets {
    private Sockets() {}

    public static void main(String[] args) throws InterruptedException {
        FirstMessage.main(args);
        boolean linux = System.getProperty("os.name").equals("Linux");
        connect("roce:127.0.0.1:0?io=" + (linux ? args[0] : "auto"));
        connect("iwarp:127.0.0.1");
        System.out.println("the API is in the " + (Verbs.class.getModule().isNamed() ? "module path" : "class path"));
    }

    private static void connect(String spec) throws InterruptedException {
        try (Device device = Verbs.open(spec)) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue cq = device.createCompletionQueue(16);
            MemoryRegion inbox = pd.register(ByteBuffer.allocate(64), Access.LOCAL_WRITE);
            QueuePairConfig config = QueuePairConfig.reliable(cq).maxInlineData(16);
            EventChannel events = EventChannel.create(device);
            ConnectionId listener = events.createId();
            listener.listen(1);
            ConnectionId client = events.createId();
            client.createQueuePair(pd, config);
            client.resolveAddress(listener.localAddress());
            for (int established = 0; established < 2; ) {
                ConnectionEvent event = events.awaitEvent();
                switch (event.type()) {
                    case ADDR_RESOLVED -> client.resolveRoute();
                    case ROUTE_RESOLVED -> client.connect();
                    case CONNECT_REQUEST -> {
                        event.id().createQueuePair(pd, config).postReceive(new ReceiveRequest().sge(inbox, 0, 64));
                        event.id().accept();
                    }
                    case ESTABLISHED -> established++;
                    default -> throw new IllegalStateException(event.toString());
                }
            }
            client.queuePair().postSend(new SendRequest().send().inline(new byte[5]));
            WorkCompletion[] batch = WorkCompletion.array(1);
            cq.poll(batch, Duration.ofSeconds(30));
            System.out.println(device.transport() + " received " + batch[0].byteLength() + " bytes");
        }
    }
}
