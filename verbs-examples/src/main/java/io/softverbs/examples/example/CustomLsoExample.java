package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;
import io.softverbs.provider.SoftDevice;
import java.nio.ByteBuffer;

/** A rule set of one's own: each segment's header gets its offset in the message and a flag on the last. */
final class CustomLsoExample implements Example {
    // The application's header: a message number, an offset and a flag.
    private static final int OFFSET = 4;
    private static final int LAST = 8;
    private static final int HEADER = 9;

    private static final String MESSAGE = "one request, cut into pieces that say where they belong";
    private static final int MSS = 16;
    private static final int SLOT = HEADER + MSS;
    private static final int SLOTS = 8;

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node sender = devices.node(Capability.LSO);
        Node receiver = devices.node();
        QueuePair qp = sender.pd()
                .createQueuePair(QueuePairConfig.reliable(sender.cq()).maxLsoHeader(HEADER));
        QueuePair plain = receiver.reliable();
        LocalConnection.open(qp, plain);

        LsoRuleSet chunks = new LsoRuleSet("chunks", 1);
        SoftDevice.of(sender.device()).registerLsoRuleSet(chunks, (header, segment) -> {
            header.putInt(OFFSET, (int) segment.offset());
            header.put(LAST, (byte) (segment.index() == segment.count() - 1 ? 1 : 0));
        });
        qp.selectLso(chunks);
        devices.say("registered and selected the rule set %s", chunks);

        ByteBuffer slots = ByteBuffer.allocate(SLOTS * SLOT);
        MemoryRegion inbox = receiver.pd().register(slots, Access.LOCAL_WRITE);
        for (int i = 0; i < SLOTS; i++) {
            plain.postReceive(new ReceiveRequest().id((long) i * SLOT).sge(inbox, (long) i * SLOT, SLOT));
        }
        MemoryRegion payload = sender.pd().register(ByteBuffer.wrap(bytes(MESSAGE)));
        ByteBuffer template = ByteBuffer.allocate(HEADER).putInt(0, 7);
        qp.postSend(new SendRequest()
                .largeSend(template, MSS)
                .sge(payload, 0, payload.length())
                .signaled());
        sender.awaitSuccess();

        StringBuilder whole = new StringBuilder();
        for (boolean last = false; !last; ) {
            WorkCompletion arrival = receiver.awaitSuccess();
            int at = (int) arrival.id();
            int offset = slots.getInt(at + OFFSET);
            last = slots.get(at + LAST) == 1;
            String piece = text(inbox, at + HEADER, arrival.byteLength() - HEADER);
            devices.say("message %d, offset %2d, %s: \"%s\"", slots.getInt(at), offset, last ? "last" : "more", piece);
            check(offset == whole.length(), "each piece starts where the one before it ends");
            whole.append(piece);
        }
        check(MESSAGE.contentEquals(whole), "the pieces make up the message");
    }
}
