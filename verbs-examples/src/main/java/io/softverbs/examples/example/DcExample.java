package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Endpoint;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.util.List;

/** Dynamically connected transport: one queue pair talks reliably to three servers, and never calls connect. */
final class DcExample implements Example {
    private static final long KEY = 0x5EC12E7;

    /** A server's first eight bytes are a counter, and its one receive follows them. */
    private record Server(Node node, QueuePair target, MemoryRegion memory) {}

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node client = devices.node(Capability.DC);
        List<Server> servers = List.of(serve(devices), serve(devices), serve(devices));
        QueuePair initiator = client.pd()
                .createQueuePair(QueuePairConfig.dcInitiator(client.cq()).maxInlineData(32));
        initiator.activate();

        for (Server server : servers) {
            Endpoint endpoint = server.target().endpoint();
            MemoryRegion counter = server.memory();
            MemoryRegion old = client.register(Long.BYTES, Access.LOCAL_WRITE);
            AddressHandle way = client.pd().createAddressHandle(endpoint.addressVector());
            SendRequest request = new SendRequest().toTarget(way, endpoint.queuePairNumber(), KEY);
            initiator.postSend(request.fetchAndAdd(counter.address(), counter.remoteKey(), 5)
                    .sge(old, 0, 8));
            initiator.postSend(request.send().inline(bytes("added 5")).signaled());
        }
        for (Server server : servers) {
            client.awaitSuccess();
            WorkCompletion arrival = server.node().awaitSuccess();
            String note = text(server.memory(), Long.BYTES, arrival.byteLength());
            devices.say(
                    "target 0x%06x got \"%s\" from initiator 0x%06x; its counter is %d",
                    server.target().number(),
                    note,
                    arrival.sourceQueuePair(),
                    server.memory().getLong(0));
            check(note.equals("added 5") && server.memory().getLong(0) == 5, "each target got both requests");
        }
        long connections = initiator.counters().getOrDefault("dc_connects", 0L);
        devices.say("the initiator connected %d times by itself", connections);
        check(connections >= servers.size(), "each target took a connection");

        tryWrongKey(devices, client, initiator, servers.get(0));
    }

    private static Server serve(ExampleDevices devices) {
        Node node = devices.node(Capability.DC);
        SharedReceiveQueue receives = node.pd().createSharedReceiveQueue(16, 1);
        QueuePair target = node.pd().createQueuePair(QueuePairConfig.dcTarget(node.cq(), receives, KEY));
        target.activate();

        MemoryRegion memory = node.register(64, Access.LOCAL_WRITE, Access.REMOTE_ATOMIC);
        receives.postReceive(new ReceiveRequest().sge(memory, Long.BYTES, 32));
        return new Server(node, target, memory);
    }

    private static void tryWrongKey(ExampleDevices devices, Node client, QueuePair initiator, Server server)
            throws InterruptedException {
        Endpoint endpoint = server.target().endpoint();
        AddressHandle way = client.pd().createAddressHandle(endpoint.addressVector());
        initiator.postSend(new SendRequest().send().toTarget(way, endpoint.queuePairNumber(), KEY + 1));
        WorkCompletion refusal = ExampleDevices.await(client.cq());
        devices.say("with a wrong key: %s: %s", refusal.status(), refusal.explanation());
        check(refusal.status() == CompletionStatus.REM_ACCESS_ERR, "a wrong key is refused");
        check(server.target().state() == QueuePairState.RTR, "the target serves on");
    }
}
