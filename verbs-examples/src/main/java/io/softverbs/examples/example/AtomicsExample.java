package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.check;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.util.List;

/** Two clients share a counter and a lock in the memory of a server that makes no call. */
final class AtomicsExample implements Example {
    private static final int COUNTER = 0;
    private static final int LOCK = 8;

    private record Client(Node node, QueuePair qp, MemoryRegion result) {
        /** Runs an atomic and returns the word's old value, which arrives in native byte order. */
        long run(SendRequest atomic) throws InterruptedException {
            qp.postSend(atomic.sge(result, 0, Long.BYTES).signaled());
            node.awaitSuccess();
            return result.getLong(0);
        }
    }

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node server = devices.node(Capability.ATOMICS);
        MemoryRegion shared = server.register(16, Access.LOCAL_WRITE, Access.REMOTE_ATOMIC);
        List<Client> clients = List.of(connect(devices, server), connect(devices, server));

        SendRequest takeTicket = new SendRequest().fetchAndAdd(shared.remoteBuffer(), COUNTER, 1);
        for (int turn = 0; turn < 4; turn++) {
            long ticket = clients.get(turn % 2).run(takeTicket);
            devices.say("FETCH_AND_ADD: client %d takes ticket %d", turn % 2 + 1, ticket);
            check(ticket == turn, "tickets count up");
        }
        check(clients.get(0).run(peek(shared, COUNTER)) == 4, "the server's counter is 4");

        long holder = clients.get(0).run(swapLock(shared, 0, 1));
        devices.say("COMPARE_AND_SWAP: client 1 finds %d in the lock, so it now holds it", holder);
        check(holder == 0, "the lock starts free");
        holder = clients.get(1).run(swapLock(shared, 0, 2));
        devices.say("COMPARE_AND_SWAP: client 2 finds %d, and changes nothing", holder);
        check(holder == 1 && clients.get(1).run(peek(shared, LOCK)) == 1, "a held lock stays with its holder");
        clients.get(0).run(swapLock(shared, 1, 0));
        holder = clients.get(1).run(swapLock(shared, 0, 2));
        devices.say("COMPARE_AND_SWAP: client 1 lets go; client 2 finds %d and holds the lock", holder);
        check(holder == 0 && clients.get(0).run(peek(shared, LOCK)) == 2, "a freed lock can be taken");
    }

    /** An atomic can complete before the server's processor sees its result, but another atomic always sees it. */
    private static SendRequest peek(MemoryRegion shared, int word) {
        return new SendRequest().fetchAndAdd(shared.remoteBuffer(), word, 0);
    }

    private static SendRequest swapLock(MemoryRegion shared, long from, long to) {
        return new SendRequest().compareAndSwap(shared.remoteBuffer(), LOCK, from, to);
    }

    private static Client connect(ExampleDevices devices, Node server) throws InterruptedException {
        Node node = devices.node();
        QueuePair qp = node.reliable();
        LocalConnection.open(qp, server.reliable());
        return new Client(node, qp, node.register(Long.BYTES, Access.LOCAL_WRITE));
    }
}
