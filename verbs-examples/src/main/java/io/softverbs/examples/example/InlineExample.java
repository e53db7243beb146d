package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.util.Arrays;

/** Inline data travels inside the work request, so it needs no registration and saves the device a DMA. */
final class InlineExample implements Example {
    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node sender = devices.node();
        Node receiver = devices.node();
        QueuePair qp = sender.pd()
                .createQueuePair(QueuePairConfig.reliable(sender.cq()).maxInlineData(32));
        QueuePair peer = receiver.reliable();
        LocalConnection.open(qp, peer);
        devices.say(
                "asked for 32 bytes of inline data and was granted %d",
                qp.sizes().maxInlineData());
        MemoryRegion inbox = receiver.register(128, Access.LOCAL_WRITE);
        peer.postReceive(new ReceiveRequest().sge(inbox, 0, 64).next(new ReceiveRequest().sge(inbox, 64, 64)));

        byte[] message = bytes("hello, adapter");
        MemoryRegion outbox = sender.register(message.length);
        outbox.put(0, message);
        long before = dmaReads(sender);
        qp.postSend(new SendRequest().send().sge(outbox, 0, message.length).signaled());
        sender.awaitSuccess();
        long registeredReads = dmaReads(sender) - before;

        before = dmaReads(sender);
        qp.postSend(new SendRequest().send().inline(message).signaled());
        // The post has copied the array, so it is free at once, before the completion.
        Arrays.fill(message, (byte) '?');
        sender.awaitSuccess();
        long inlineReads = dmaReads(sender) - before;
        // A real adapter does not count its DMA.
        if (Devices.isEmulated(sender.device())) {
            devices.say("from a region: the device fetched the WQE and made %d DMA read", registeredReads);
            check(registeredReads > 0, "registered data is read by DMA");
            devices.say("inline, from a plain array: the device fetched the WQE and made %d DMA reads", inlineReads);
            check(inlineReads == 0, "inline data needs no DMA read");
        }

        String first = text(inbox, 0, receiver.awaitSuccess().byteLength());
        String second = text(inbox, 64, receiver.awaitSuccess().byteLength());
        devices.say("the receiver sees no difference: \"%s\" and \"%s\"", first, second);
        check(first.equals("hello, adapter") && second.equals(first), "both messages arrive as they were posted");
    }

    private static long dmaReads(Node node) {
        return node.device().counters().getOrDefault("dma_reads", 0L);
    }
}
