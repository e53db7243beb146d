package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Capability;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.util.List;

/** One datagram reaches every queue pair that is attached to a group. */
final class MulticastExample implements Example {
    private static final int QUEUE_KEY = 0x11111111;

    /** Every datagram's buffer starts with a routing header of this length. */
    private static final int GRH = 40;

    private record Member(Node node, QueuePair qp, MemoryRegion inbox) {
        void expect() {
            qp.postReceive(new ReceiveRequest().sge(inbox, 0, inbox.length()));
        }

        String awaitText() throws InterruptedException {
            String heard = text(inbox, GRH, node.awaitSuccess().byteLength() - GRH);
            expect();
            return heard;
        }
    }

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Member sender = member(devices);
        Member first = member(devices);
        Member second = member(devices);
        Gid group = Gid.parse(sender.node().device().gid().isIpv4() ? "239.192.47.91" : "ff05::4791");
        for (Member member : List.of(first, second)) {
            member.qp().attachMulticast(group);
            member.expect();
        }
        devices.say("two queue pairs on two devices attach to %s", group);

        AddressHandle everyone = sender.node().pd().createAddressHandle(AddressVector.of(group, 0));
        SendRequest request = new SendRequest().send().to(everyone, SendRequest.MULTICAST_QUEUE_PAIR, QUEUE_KEY);
        sender.qp().postSend(request.inline(bytes("to all")));
        List<String> heard = List.of(first.awaitText(), second.awaitText());
        devices.say("one send, and they receive %s", heard);
        check(heard.equals(List.of("to all", "to all")), "each member gets a copy");

        second.qp().detachMulticast(group);
        sender.qp().postSend(request.inline(bytes("to the rest")));
        String stayed = first.awaitText();
        // If the earlier datagram had reached the second member too, it would be received before this one.
        Endpoint direct = second.qp().endpoint();
        request.to(sender.node().pd().createAddressHandle(direct.addressVector()), direct.queuePairNumber(), QUEUE_KEY);
        sender.qp().postSend(request.inline(bytes("to you alone")));
        String left = second.awaitText();
        devices.say("the second detaches; the first receives \"%s\", and the second only \"%s\"", stayed, left);
        check(
                stayed.equals("to the rest") && left.equals("to you alone"),
                "a detached queue pair hears the group no more");
    }

    private static Member member(ExampleDevices devices) {
        Node node = devices.node(Capability.MULTICAST);
        QueuePair qp =
                node.pd().createQueuePair(QueuePairConfig.datagram(node.cq()).maxInlineData(16));
        qp.activate(new QueuePairAttributes().queueKey(QUEUE_KEY));
        return new Member(node, qp, node.register(GRH + 64, Access.LOCAL_WRITE));
    }
}
