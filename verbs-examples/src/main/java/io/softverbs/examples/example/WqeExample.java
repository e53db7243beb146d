package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;
import io.softverbs.provider.SoftDevice;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Requests become bytes in a ring, and those bytes are all that the device sees. */
final class WqeExample implements Example {
    /** After the 16-byte control segment and the 4-byte length of the inline segment. */
    private static final int FIRST_INLINE_BYTE = 20;

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node sender = devices.node();
        Node receiver = devices.node();
        QueuePair qp = sender.pd()
                .createQueuePair(
                        QueuePairConfig.reliable(sender.cq()).maxSendSges(2).maxInlineData(16));
        QueuePair peer = receiver.reliable();
        LocalConnection.open(qp, peer);
        MemoryRegion outbox = sender.register(4096);
        MemoryRegion inbox = receiver.register(4096, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
        peer.postReceive(new ReceiveRequest().id(9).sge(inbox, 0, 64));
        devices.say("The receiver's queues:%n%s", peer.dump());

        // In SQD the device fetches nothing new, which leaves time to look.
        qp.modify(new QueuePairAttributes().state(QueuePairState.SQD));
        qp.postSend(new SendRequest().id(1).send().inline(bytes("hello")));
        qp.postSend(new SendRequest()
                .id(2)
                .write(inbox.address() + 1024, inbox.remoteKey())
                .addSge(outbox, 0, 100)
                .addSge(outbox, 2048, 200)
                .signaled());
        devices.say("The sender's, with an inline send and a gathering write:%n%s", qp.dump());

        ByteBuffer ring = SoftDevice.of(sender.device()).sendQueueMemory(qp);
        devices.say(
                "The first WQE as bytes: %s", HexFormat.ofDelimiter(" ").formatHex(first(ring, FIRST_INLINE_BYTE + 5)));
        ring.put(FIRST_INLINE_BYTE, (byte) 'j');
        qp.modify(new QueuePairAttributes().state(QueuePairState.RTS));

        String arrived = text(inbox, 0, receiver.awaitSuccess().byteLength());
        devices.say(
                "Byte %d was changed in the ring before the device fetched it, and \"%s\" arrives.",
                FIRST_INLINE_BYTE, arrived);
        check(arrived.equals("jello"), "the device obeys the bytes in the ring");

        check(sender.awaitSuccess().id() == 2, "only the signaled request has a completion");
        devices.say("%nPolling the write's completion has freed both slots:%n%s", qp.dump());
    }

    private static byte[] first(ByteBuffer ring, int length) {
        byte[] bytes = new byte[length];
        ring.get(0, bytes);
        return bytes;
    }
}
