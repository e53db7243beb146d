package consumer;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import java.nio.ByteBuffer;
import java.time.Duration;

/** The program that the README opens with. */
public final class FirstMessage {
    private FirstMessage() {}

    public static void main(String[] args) throws InterruptedException {
        try (Device device = Verbs.open("loop")) { // or "roce:127.0.0.1"
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue cq = device.createCompletionQueue(64);
            QueuePair a = pd.createQueuePair(QueuePairConfig.reliable(cq).maxInlineData(64));
            QueuePair b = pd.createQueuePair(QueuePairConfig.reliable(cq));
            a.connect(b.endpoint());
            b.connect(a.endpoint());

            MemoryRegion inbox = pd.register(ByteBuffer.allocateDirect(4096), Access.LOCAL_WRITE);
            b.postReceive(new ReceiveRequest().id(1).addSge(inbox, 0, 4096));
            a.postSend(new SendRequest().id(2).send().immediate(0xCAFE).inline(new byte[] {'h', 'i'}));

            WorkCompletion[] batch = WorkCompletion.array(16);
            cq.poll(batch, Duration.ofSeconds(5));
            System.out.println(batch[0]); // request 1 on QP 0x...: RECEIVE, 2 bytes, immediate 0xcafe
        }
    }
}
