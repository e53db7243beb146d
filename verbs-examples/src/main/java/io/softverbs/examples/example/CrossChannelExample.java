package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairConfig.Flag;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.util.List;

/** Waits and enables: a relay's device forwards each message as it arrives, with no call by the relay's program. */
final class CrossChannelExample implements Example {
    private static final List<String> WORDS = List.of("north", "south", "still");
    private static final int LENGTH = 5;

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node source = devices.node();
        Node relay = devices.node(Capability.CROSS_CHANNEL);
        Node sink = devices.node();
        QueuePair toRelay = source.pd()
                .createQueuePair(QueuePairConfig.reliable(source.cq()).maxInlineData(LENGTH));
        QueuePair fromRelay = sink.reliable();

        // The relay sends nothing back, so the send queue of its inbound connection is free to hold the waits and
        // enables.
        CompletionQueue arrivals = relay.device().createCompletionQueue(16);
        QueuePair master = relay.pd()
                .createQueuePair(
                        QueuePairConfig.reliable(relay.cq()).receiveCq(arrivals).with(Flag.CROSS_CHANNEL));
        QueuePair onward =
                relay.pd().createQueuePair(QueuePairConfig.reliable(relay.cq()).with(Flag.MANAGED_SEND));
        LocalConnection.open(toRelay, master);
        LocalConnection.open(onward, fromRelay);

        MemoryRegion slots = relay.register(WORDS.size() * LENGTH, Access.LOCAL_WRITE);
        MemoryRegion inbox = sink.register(WORDS.size() * LENGTH, Access.LOCAL_WRITE);
        for (long at = 0; at < slots.length(); at += LENGTH) {
            fromRelay.postReceive(new ReceiveRequest().id(at).sge(inbox, at, LENGTH));
            master.postReceive(new ReceiveRequest().sge(slots, at, LENGTH));
            onward.postSend(new SendRequest().send().sge(slots, at, LENGTH));
            master.postSend(new SendRequest().waitFor(arrivals, 1).advanceBase());
            master.postSend(new SendRequest().enableSends(onward, 1).advanceBase());
        }
        devices.say(
                "the relay has posted %d rounds of receive, wait, enable and send, and makes no more calls",
                WORDS.size());

        for (String word : WORDS) {
            check(sink.cq().poll(WorkCompletion.array(1)) == 0, "the relay holds each send until its message is there");
            toRelay.postSend(new SendRequest().send().inline(bytes(word)));
            String forwarded = text(inbox, sink.awaitSuccess().id(), LENGTH);
            devices.say("the source sent \"%s\", and the sink got \"%s\"", word, forwarded);
            check(forwarded.equals(word), "a managed send reads its data only when it is enabled");
        }
    }
}
