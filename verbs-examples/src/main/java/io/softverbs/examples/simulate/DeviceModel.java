package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Opcode;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.SoftDevice;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One device, with one completion queue, and what its connections share. */
final class DeviceModel {
    /** Writes each segment's index and offset over the start of the header. */
    static final LsoRuleSet NUMBERED = new LsoRuleSet("numbered", 1);

    // More than all the queues of a run can complete between two polls.
    private static final int CQ_CAPACITY = 2047;
    private static final long BASE_ADDRESS = 0x10_0000_0000L;

    final Device device;
    final ProtectionDomain pd;
    final CompletionQueue cq;
    final GuardedMemory memory;
    /** A region over all of the device's memory, with no remote right. */
    final MemoryRegion local;

    final AtomicCounterModel counter;
    final List<ReceiveQueueModel> receiveQueues = new ArrayList<>();
    final Map<Long, ReceiveQueueModel.Receive> receives = new HashMap<>();
    final Map<Long, Request> requests = new HashMap<>();

    private final RunContext context;
    private final Map<Long, DeliveryModel> lanesBySource = new HashMap<>();
    private final Deque<Long> enables = new ArrayDeque<>();
    private final WorkCompletion[] batch = WorkCompletion.array(1);
    private @Nullable QueuePair master;
    private int polled;

    DeviceModel(RunContext context, Device device, GuardedMemory memory) {
        this.context = context;
        this.device = device;
        this.memory = memory;
        memory.clear(context);
        pd = device.allocateProtectionDomain();
        cq = device.createCompletionQueue(CQ_CAPACITY);
        local = register(0, GuardedMemory.BYTES, Access.LOCAL_WRITE);
        counter = new AtomicCounterModel(context, this);
        SoftDevice.of(device)
                .registerLsoRuleSet(
                        NUMBERED,
                        (header, segment) -> header.put((byte) segment.index()).putChar((char) segment.offset()));
    }

    MemoryRegion register(int at, int length, Access... access) {
        return pd.register(memory.slice(at, length), BASE_ADDRESS + at, access);
    }

    ReceiveQueueModel add(ReceiveQueueModel receiveQueue) {
        receiveQueues.add(receiveQueue);
        return receiveQueue;
    }

    /** Says which delivery model judges the receive completions that have these two numbers. */
    void route(QueuePair receiver, int source, DeliveryModel delivery) {
        lanesBySource.put((long) receiver.number() << 32 | source, delivery);
    }

    /** Releases requests of a managed queue from a queue that never waits, and returns how many. */
    int enable(Opcode opcode, QueuePair target, int count) {
        if (master == null) {
            master = pd.createQueuePair(QueuePairConfig.datagram(cq)
                    .maxSendRequests(64)
                    .maxReceiveRequests(0)
                    .with(QueuePairConfig.Flag.CROSS_CHANNEL));
            master.activate();
        }
        if (count == 0 || enables.size() == master.sizes().maxSendRequests()) {
            return 0;
        }
        SendRequest work = new SendRequest().id(context.nextId()).signaled();
        enables.addLast(work.id());
        context.note("post", opcode, work.id(), "of", count, "for", target);
        context.coverage.count(opcode.name());
        master.postSend(
                (opcode == Opcode.SEND_ENABLE ? work.enableSends(target, count) : work.enableReceives(target, count))
                        .advanceBase());
        return count;
    }

    boolean isEnabling() {
        return !enables.isEmpty();
    }

    /** Returns how many completions have been taken. */
    int polled() {
        return polled;
    }

    /** Takes and judges every completion, and returns whether there was one. */
    boolean poll() {
        int before = polled;
        for (; cq.poll(batch) > 0; polled++) {
            WorkCompletion completion = batch[0];
            context.note(this, "polled", completion);
            Request request = requests.get(completion.id());
            ReceiveQueueModel.Receive receive = receives.remove(completion.id());
            if (request != null) {
                request.sendQueue.onCompletion(request, completion);
            } else if (receive != null) {
                onReceive(receive, completion);
            } else {
                require(
                        Objects.equals(enables.pollFirst(), completion.id()),
                        completion,
                        " is of no outstanding request");
                require(completion.isSuccess(), "an enable failed: ", completion);
            }
        }
        return polled != before;
    }

    private void onReceive(ReceiveQueueModel.Receive receive, WorkCompletion completion) {
        ReceivedMessage message = receive.receiveQueue().onCompletion(receive, completion);
        if (message == null) {
            CompletionStatus status = completion.status();
            context.coverage.count(status.name());
            require(
                    status == CompletionStatus.WR_FLUSH_ERR || status == CompletionStatus.REM_ABORT_ERR,
                    "a receive failed: ",
                    completion);
            return;
        }
        DeliveryModel delivery =
                lanesBySource.get((long) completion.queuePairNumber() << 32 | completion.sourceQueuePair());
        require(
                delivery != null && receive.receiveQueue().equals(delivery.receiveQueue),
                completion,
                " has a source that sends nothing to that queue");
        Objects.requireNonNull(delivery).onArrival(message);
        context.coverage.count("messages");
    }

    /** Judges the memory, once every delivery has been judged. */
    void audit() {
        counter.audit();
        int surprise = memory.firstSurprise();
        require(
                surprise < 0,
                "byte ",
                surprise,
                " of the memory of ",
                this,
                " changed, though no request may write it");
    }

    @Override
    public String toString() {
        return device.name();
    }
}
