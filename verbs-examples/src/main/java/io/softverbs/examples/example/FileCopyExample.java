package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.check;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Random;
import java.util.concurrent.Future;

/**
 * Copies a file of any size through a small ring in the receiver's memory.
 *
 * <p>The sender writes each chunk to the next slot, with the chunk's number as the immediate; an empty chunk ends the
 * file. The receiver stores the chunk and returns a credit, which is an empty SEND. A credit stands for a free slot and
 * a posted receive, so the sender never overruns either, and the copy works on iWARP, where a missing receive is fatal.
 */
final class FileCopyExample implements Example {
    private static final int SLOTS = 4;
    private static final int SLOT_BYTES = 32 * 1024;
    private static final int FILE_BYTES = 1_000_003;

    @Override
    public void run(ExampleDevices devices) throws IOException, InterruptedException {
        Node receiver = devices.node(Capability.WRITE_WITH_IMM);
        Node sender = devices.node();
        Path source = Files.createTempFile("softverbs-source", null);
        Path copy = Files.createTempFile("softverbs-copy", null);
        try (Listener listener = Listener.open(receiver.device(), 0)) {
            byte[] content = new byte[FILE_BYTES];
            new Random(1).nextBytes(content);
            Files.write(source, content);

            Future<Integer> receiving = ExampleDevices.start("receiver", () -> receive(receiver, listener, copy));
            int credits = new Sender(sender).send(source, listener.address());
            int chunks = ExampleDevices.join(receiving);

            devices.say(
                    "%d bytes went as %d writes with immediates through %d slots of %d bytes",
                    Files.size(copy), chunks, SLOTS, SLOT_BYTES);
            devices.say("the receiver returned %d credits", credits);
            check(credits == chunks, "each write earned one credit");
            check(Files.mismatch(source, copy) == -1, "the copy equals the source");
        } finally {
            Files.delete(source);
            Files.delete(copy);
        }
    }

    private static int offsetOf(int chunk) {
        return chunk % SLOTS * SLOT_BYTES;
    }

    /** Stores one client's file, and returns how many chunks it came in. */
    private static int receive(Node node, Listener listener, Path path) throws IOException, InterruptedException {
        ByteBuffer ring = ByteBuffer.allocateDirect(SLOTS * SLOT_BYTES);
        MemoryRegion region = node.pd().register(ring, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
        try (Connection connection = listener.awaitRequest();
                FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
            QueuePair qp = connection.createQueuePair(node.pd(), QueuePairConfig.reliable(node.cq()));
            postReceives(qp, SLOTS);
            connection.accept(
                    new ConnectionParameters().privateData(region.remoteBuffer().toBytes()));

            int chunks = 0;
            for (int length = -1; length != 0; ) {
                WorkCompletion done = node.awaitSuccess();
                if (done.opcode() != CompletionOpcode.RECEIVE_RDMA_WITH_IMM) {
                    continue; // a credit has left, and polling that freed its place in the send queue
                }
                check(done.immediate() == chunks, "the chunks arrive in order");
                length = (int) done.byteLength();
                for (ByteBuffer chunk = ring.slice(offsetOf(chunks++), length); chunk.hasRemaining(); ) {
                    file.write(chunk);
                }
                postReceives(qp, 1);
                qp.postSend(new SendRequest().send().signaled());
            }
            connection.awaitDisconnect();
            return chunks;
        }
    }

    /** Neither a write's immediate nor an empty send needs a buffer. */
    private static void postReceives(QueuePair qp, int count) {
        for (int i = 0; i < count; i++) {
            qp.postReceive(new ReceiveRequest());
        }
    }

    /** Reads the file into a ring like the receiver's, and writes each slot to its counterpart. */
    private static final class Sender {
        private final Node node;
        private int posted;
        private int completed;
        private int credits;

        Sender(Node node) {
            this.node = node;
        }

        /** Returns the number of credits, once the receiver has stored everything. */
        int send(Path path, ServiceAddress receiver) throws IOException, InterruptedException {
            ByteBuffer ring = ByteBuffer.allocateDirect(SLOTS * SLOT_BYTES);
            MemoryRegion region = node.pd().register(ring);
            try (Connection connection = Connection.create(node.device());
                    FileChannel file = FileChannel.open(path)) {
                QueuePair qp = connection.createQueuePair(node.pd(), QueuePairConfig.reliable(node.cq()));
                postReceives(qp, SLOTS);
                connection.connect(receiver);
                RemoteBuffer slots =
                        RemoteBuffer.fromBytes(connection.remoteParameters().privateData());

                SendRequest write = new SendRequest().signaled();
                for (int length = -1; length != 0; posted++) {
                    awaitBusySlots(qp, SLOTS - 1);
                    int offset = offsetOf(posted);
                    length = Math.max(0, file.read(ring.slice(offset, SLOT_BYTES)));
                    qp.postSend(write.write(slots, offset).immediate(posted).sge(region, offset, length));
                }
                // On iWARP a write completes before it arrives, so only the last credit proves the copy.
                awaitBusySlots(qp, 0);
                connection.disconnect();
                connection.awaitDisconnect();
                return credits;
            }
        }

        /** A slot is busy here until its write has completed, and at the receiver until its credit has come. */
        private void awaitBusySlots(QueuePair qp, int most) throws InterruptedException {
            while (posted - Math.min(completed, credits) > most) {
                if (node.awaitSuccess().opcode() == CompletionOpcode.RECEIVE) {
                    credits++;
                    postReceives(qp, 1);
                } else {
                    completed++;
                }
            }
        }
    }
}
