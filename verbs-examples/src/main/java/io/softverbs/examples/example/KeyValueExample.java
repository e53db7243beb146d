package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A key-value store whose server only lends memory: clients look keys up with READ and change them with
 * compare-and-swap.
 *
 * <p>The memory is a hash table of 8-byte slots, then an area for each client. A slot holds 0 or the offset of a
 * record. A record never changes once a slot points to it, and the device reads an aligned word whole, so no reader
 * sees half an update and nobody takes a lock. Old records are not reclaimed.
 */
final class KeyValueExample implements Example {
    private static final int SLOTS = 8;
    private static final int TABLE_BYTES = SLOTS * Long.BYTES;
    private static final int RECORD_BYTES = 64;
    private static final int CLIENTS = 3;
    private static final int INCREMENTS = 20;
    private static final int RECORDS_EACH = 128;

    /** What a lookup found: the key's slot, the word in it, and the value, or null if the key is absent. */
    private record Found(int slot, long word, @Nullable String value) {}

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node server = devices.node(Capability.ATOMICS);
        MemoryRegion store = server.register(
                TABLE_BYTES + CLIENTS * RECORDS_EACH * RECORD_BYTES,
                Access.LOCAL_WRITE,
                Access.REMOTE_WRITE,
                Access.REMOTE_READ,
                Access.REMOTE_ATOMIC);
        List<Client> clients = new ArrayList<>();
        for (int i = 0; i < CLIENTS; i++) {
            Node node = devices.node();
            QueuePair qp = node.reliable();
            LocalConnection.open(qp, server.reliable());
            clients.add(new Client(node, qp, store.remoteBuffer(), i));
        }
        putAndGet(devices, clients.get(0), clients.get(1));
        loseARace(devices, clients.get(0), clients.get(1));
        countTogether(devices, clients);

        int seen = server.cq().poll(WorkCompletion.array(1));
        devices.say("the server posted nothing and has %d completions", seen);
        check(seen == 0, "the clients did all the work");
    }

    private static void putAndGet(ExampleDevices devices, Client writer, Client reader) throws InterruptedException {
        writer.update("cat", old -> "meow");
        writer.update("owl", old -> "hoot");
        writer.update("dog", old -> "woof");
        Found cat = reader.find("cat");
        Found dog = reader.find("dog");
        devices.say("one client put three keys; another reads cat=%s and dog=%s", cat.value(), dog.value());
        check("meow".equals(cat.value()) && "woof".equals(dog.value()), "each key has its value");
        check("hoot".equals(reader.find("owl").value()), "a key whose first slot was taken is found further on");
        check(reader.find("fox").value() == null, "a key that nobody put is absent");
    }

    private static void loseARace(ExampleDevices devices, Client slow, Client quick) throws InterruptedException {
        Found stale = slow.find("cat");
        quick.update("cat", old -> "purr");
        boolean replaced = slow.replace(stale, "cat", "hiss");
        String value = slow.find("cat").value();
        devices.say("a swap from a stale lookup %s: cat=%s", replaced ? "won" : "lost", value);
        check(!replaced && "purr".equals(value), "the newer value stayed");
    }

    private static void countTogether(ExampleDevices devices, List<Client> clients) throws InterruptedException {
        List<Future<Integer>> threads = new ArrayList<>();
        for (Client client : clients) {
            threads.add(ExampleDevices.start("client", () -> {
                int lost = 0;
                for (int i = 0; i < INCREMENTS; i++) {
                    lost += client.update("hits", old -> String.valueOf(old == null ? 1 : Integer.parseInt(old) + 1));
                }
                return lost;
            }));
        }
        int lost = 0;
        for (Future<Integer> thread : threads) {
            lost += ExampleDevices.join(thread);
        }
        String hits = clients.get(0).find("hits").value();
        devices.say(
                "%d threads each added 1 %d times, with %d swaps tried again: hits=%s",
                CLIENTS, INCREMENTS, lost, hits);
        check(String.valueOf(CLIENTS * INCREMENTS).equals(hits), "no update was lost");
    }

    /** One user of the store, who knows only its address and key. A record is the text KEY=VALUE, then zeros. */
    private static final class Client {
        // The local region holds one record, and then one word.
        private static final int WORD = RECORD_BYTES;

        private final Node node;
        private final QueuePair qp;
        private final RemoteBuffer store;
        private final MemoryRegion local;
        private final long areaEnd;
        private long nextRecord;

        Client(Node node, QueuePair qp, RemoteBuffer store, int index) {
            this.node = node;
            this.qp = qp;
            this.store = store;
            local = node.register(RECORD_BYTES + Long.BYTES, Access.LOCAL_WRITE);
            nextRecord = TABLE_BYTES + (long) index * RECORDS_EACH * RECORD_BYTES;
            areaEnd = nextRecord + (long) RECORDS_EACH * RECORD_BYTES;
        }

        /** Returns the key's slot, or the empty one where it would go. */
        Found find(String key) throws InterruptedException {
            for (int probe = 0; probe < SLOTS; probe++) {
                int slot = Math.floorMod(key.hashCode() + probe, SLOTS);
                read((long) slot * Long.BYTES, WORD, Long.BYTES);
                // Native order, as the swap stored it; this takes both machines to have the same.
                long word = local.getLong(WORD);
                if (word == 0) {
                    return new Found(slot, 0, null);
                }
                read(word, 0, RECORD_BYTES);
                String record = text(local, 0, RECORD_BYTES).trim();
                if (record.startsWith(key + "=")) {
                    return new Found(slot, word, record.substring(key.length() + 1));
                }
            }
            throw new Failure("the table is full");
        }

        /** Gives the key a value, unless its slot has changed since the lookup. */
        boolean replace(Found seen, String key, String value) throws InterruptedException {
            byte[] record = bytes(key + "=" + value);
            check(record.length <= RECORD_BYTES && nextRecord < areaEnd, "there is room for the record");
            local.put(0, Arrays.copyOf(record, RECORD_BYTES));

            // The server runs these in order, so the record is whole before anyone can find it.
            SendRequest write = new SendRequest().write(store, nextRecord).sge(local, 0, RECORD_BYTES);
            SendRequest swap = new SendRequest()
                    .compareAndSwap(store, (long) seen.slot() * Long.BYTES, seen.word(), nextRecord)
                    .sge(local, WORD, Long.BYTES)
                    .signaled();
            qp.postSend(write.next(swap));
            node.awaitSuccess();

            // The request succeeds either way; the old word tells whether it swapped.
            boolean swapped = local.getLong(WORD) == seen.word();
            if (swapped) {
                nextRecord += RECORD_BYTES;
            }
            return swapped;
        }

        /** Changes a value atomically, and returns how often another client was quicker. */
        int update(String key, Function<@Nullable String, String> change) throws InterruptedException {
            for (int lost = 0; ; lost++) {
                Found seen = find(key);
                if (replace(seen, key, change.apply(seen.value()))) {
                    return lost;
                }
            }
        }

        private void read(long storeOffset, long localOffset, int length) throws InterruptedException {
            qp.postSend(new SendRequest()
                    .read(store, storeOffset)
                    .sge(local, localOffset, length)
                    .signaled());
            node.awaitSuccess();
        }
    }
}
