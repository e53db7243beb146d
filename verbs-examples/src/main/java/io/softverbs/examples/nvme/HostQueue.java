package io.softverbs.examples.nvme;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One NVMe queue of a host, which is one RDMA connection. A command arrives in a {@link Capsule}, waits for a free
 * {@link Transfer}, and is answered through it. The queue has a protection domain and buffers of its own, so a host that
 * stalls or floods it holds up nobody else.
 */
final class HostQueue {
    private static final int ADMIN_TRANSFERS = 2;
    private static final int IO_TRANSFERS = 8;

    /** The number that the host gave it; 0 is the admin queue. */
    final int id;

    /** The controller that its Connect command joined it to. */
    @Nullable
    Controller controller;

    private final Subsystem subsystem;
    private final BiConsumer<HostQueue, String> onClosed;
    private final String name;
    private final QueuePair queuePair;
    private final MemoryRegion region;
    // What to close, newest first.
    private final Deque<Runnable> closingSteps = new ArrayDeque<>();
    private final List<Capsule> capsules = new ArrayList<>();
    private final List<Transfer> transfers = new ArrayList<>();
    private final Deque<Capsule> waitingCommands = new ArrayDeque<>();
    private final Deque<Transfer> freeTransfers = new ArrayDeque<>();
    private final ReceiveRequest receive = new ReceiveRequest();
    private int head;
    private boolean closed;

    /** Creates the verbs objects and posts a receive for each command that the host may have outstanding. */
    HostQueue(
            QueueRequest request,
            Connection connection,
            CompletionChannel channel,
            Subsystem subsystem,
            BiConsumer<HostQueue, String> onClosed) {
        this.subsystem = subsystem;
        this.onClosed = onClosed;
        id = request.queueId();
        name = "queue " + id + " of " + connection.remoteAddress();
        int transferCount = id == 0 ? ADMIN_TRANSFERS : IO_TRANSFERS;
        int sends = transferCount * Transfer.REQUESTS;
        int capsuleBytes = request.depth() * Capsule.MAX_BYTES;
        ByteBuffer memory = ByteBuffer.allocateDirect(capsuleBytes + transferCount * Transfer.BYTES);
        try {
            Device device = channel.device();
            ProtectionDomain domain = device.allocateProtectionDomain();
            closingSteps.push(domain::close);
            // On iWARP adapters the answer to a READ arrives as a write.
            region = device.transport() == TransportType.IWARP
                    ? domain.register(memory, Access.LOCAL_WRITE, Access.REMOTE_WRITE)
                    : domain.register(memory, Access.LOCAL_WRITE);
            closingSteps.push(region::close);
            CompletionQueue cq = device.createCompletionQueue(request.depth() + sends, channel);
            closingSteps.push(cq::close);
            cq.setContext(this);
            queuePair = connection.createQueuePair(
                    domain, QueuePairConfig.reliable(cq).maxSendRequests(sends).maxReceiveRequests(request.depth()));
            closingSteps.push(connection::close);
            queuePair.setName(name);
            for (int i = 0; i < request.depth(); i++) {
                capsules.add(new Capsule(i, memory.slice(i * Capsule.MAX_BYTES, Capsule.MAX_BYTES)));
                postReceive(capsules.get(i));
            }
        } catch (VerbsException e) {
            closingSteps.forEach(Runnable::run);
            throw e;
        }
        for (int i = 0; i < transferCount; i++) {
            transfers.add(new Transfer(i, queuePair, region, memory, capsuleBytes + i * Transfer.BYTES));
        }
        freeTransfers.addAll(transfers);
    }

    private void postReceive(Capsule capsule) {
        long offset = (long) capsule.index * Capsule.MAX_BYTES;
        queuePair.postReceive(receive.id(capsule.index).sge(region, offset, Capsule.MAX_BYTES));
    }

    void onCompletion(WorkCompletion completion) {
        if (!completion.isSuccess()) {
            // A reliable connection does not outlive a failed request, such as one with a wrong key in its SGL.
            close(
                    completion.status() == CompletionStatus.WR_FLUSH_ERR
                            ? "its connection ended"
                            : completion.toString());
            return;
        }
        int index = (int) completion.id();
        try {
            switch (completion.opcode()) {
                case RECEIVE -> onCommand(capsules.get(index), (int) completion.byteLength());
                case RDMA_READ -> execute(transfers.get(index));
                case SEND -> freeTransfers.push(transfers.get(index));
                default -> close("it sent an unexpected " + completion.opcode());
            }
            while (!closed && !waitingCommands.isEmpty() && !freeTransfers.isEmpty()) {
                Transfer transfer = freeTransfers.pop();
                transfer.begin(waitingCommands.removeFirst());
                head = (head + 1) % capsules.size();
                execute(transfer);
            }
        } catch (VerbsException e) {
            close(e.getMessage());
        }
    }

    private void onCommand(Capsule capsule, int length) {
        if (length < Capsule.ENTRY_BYTES) {
            close("it sent " + length + " bytes, which is no command");
            return;
        }
        capsule.length = length;
        waitingCommands.addLast(capsule);
    }

    private void execute(Transfer transfer) {
        try {
            subsystem.execute(this, transfer);
        } catch (CommandRefusal refusal) {
            respond(transfer, refusal.status, refusal.result);
        }
    }

    /** Ends a command with success. */
    void respond(Transfer transfer, long result) {
        respond(transfer, Status.SUCCESS, result);
    }

    private void respond(Transfer transfer, Status status, long result) {
        SendRequest response = transfer.prepareResponse(status, result, id, head);
        // The host may send again as soon as it has the response, and on iWARP a missing receive ends the connection.
        postReceive(transfer.command());
        queuePair.postSend(response);
    }

    /** Frees the buffers of a command that is to get no response. */
    void leaveUnanswered(Transfer transfer) {
        postReceive(transfer.command());
        freeTransfers.push(transfer);
    }

    /** Disconnects and frees everything. Completions that were not yet handled vanish with the queue pair. */
    void close(String reason) {
        if (!closed) {
            closed = true;
            closingSteps.forEach(Runnable::run);
            onClosed.accept(this, reason);
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
