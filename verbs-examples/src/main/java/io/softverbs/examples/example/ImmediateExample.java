package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;

/** An immediate is 32 bits that arrive in the peer's completion. With one, a write tells its target that it came. */
final class ImmediateExample implements Example {
    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node sender = devices.node(Capability.WRITE_WITH_IMM);
        Node receiver = devices.node();
        QueuePair qp = sender.reliable();
        QueuePair peer = receiver.reliable();
        LocalConnection.open(qp, peer);
        MemoryRegion inbox = receiver.register(4096, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
        MemoryRegion outbox = sender.register(64);
        outbox.put(0, bytes("payload"));

        // The write takes a receive only to complete it, so the receive needs no buffer.
        peer.postReceive(new ReceiveRequest().id(1));
        int offset = 1024;
        qp.postSend(new SendRequest()
                .write(inbox.remoteBuffer(), offset)
                .immediate(offset)
                .sge(outbox, 0, 7));
        WorkCompletion written = receiver.awaitSuccess();
        String found = text(inbox, written.immediate(), written.byteLength());
        devices.say("%s: the immediate %d says where to find \"%s\"", written.opcode(), written.immediate(), found);
        check(written.opcode() == CompletionOpcode.RECEIVE_RDMA_WITH_IMM, "the write completes a receive");
        check(written.immediate() == offset && found.equals("payload"), "the data is there when the completion is");

        if (!sender.device().supports(Capability.SEND_WITH_IMM)) {
            devices.say("%s has no SEND_WITH_IMM", sender.device().name());
            return;
        }
        peer.postReceive(new ReceiveRequest().id(2).sge(inbox, 0, 64));
        qp.postSend(new SendRequest().send().immediate(0xCAFE).sge(outbox, 0, 7));
        WorkCompletion sent = receiver.awaitSuccess();
        devices.say(
                "%s: \"%s\" in the buffer, and the immediate 0x%X beside it",
                sent.opcode(), text(inbox, 0, sent.byteLength()), sent.immediate());
        check(
                sent.immediate() == 0xCAFE && text(inbox, 0, sent.byteLength()).equals("payload"),
                "the send brings both");
    }
}
