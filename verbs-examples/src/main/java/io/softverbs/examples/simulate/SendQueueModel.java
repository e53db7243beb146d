package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.WorkCompletion;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The model of a send queue: each request completes once and in order, and fails only if it has a reason to. */
final class SendQueueModel {
    final QueuePairGroup connection;
    final DeviceModel node;
    final QueuePair qp;
    final boolean managed;
    final List<DeliveryModel> deliveries = new ArrayList<>();
    /** The window that this queue pair binds for its peer, if any. */
    @Nullable
    WindowModel window;

    private final RunContext context;
    private final Deque<Request> outstanding = new ArrayDeque<>();
    private int posted;
    private int enabled;
    private boolean failed;

    SendQueueModel(RunContext context, QueuePairGroup connection, DeviceModel node, QueuePair qp) {
        this.context = context;
        this.connection = connection;
        this.node = node;
        this.qp = qp;
        managed = qp.config().has(QueuePairConfig.Flag.MANAGED_SEND);
        connection.sendQueues.add(this);
    }

    int room() {
        return qp.sizes().maxSendRequests() - outstanding.size();
    }

    boolean isIdle() {
        return outstanding.isEmpty();
    }

    /** Returns whether a read or an atomic that may not have finished shares a byte with this request. */
    boolean isFetching(Request later) {
        return outstanding.stream()
                .anyMatch(earlier -> earlier.sink != null
                        && Objects.equals(earlier.delivery, later.delivery)
                        && earlier.offset < later.offset + later.length
                        && later.offset < earlier.offset + earlier.length);
    }

    void post(Request request) {
        if (room() == 1) {
            request.work.signaled();
        }
        request.ordinal = posted++;
        outstanding.addLast(request);
        node.requests.put(request.work.id(), request);
        if (request.delivery != null) {
            request.delivery.onPosted(request);
        }
        context.note("post", request);
        qp.postSend(request.work);
    }

    /** Releases up to that many requests of a managed queue. */
    void enable(int count) {
        if (managed) {
            enabled += node.enable(Opcode.SEND_ENABLE, qp, Math.min(count, posted - enabled));
        }
    }

    void onCompletion(Request request, WorkCompletion completion) {
        require(completion.queuePairNumber() == qp.number(), completion, " belongs to ", request);
        for (Request earlier = finishOldest(); !earlier.equals(request); earlier = finishOldest()) {
            require(!earlier.work.isSignaled(), completion, " overtook ", earlier);
            onSuccess(earlier);
        }
        if (completion.isSuccess()) {
            require(request.work.isSignaled(), request, " gave a completion");
            require(completion.opcode() == request.completionOpcode(), request, " completed as ", completion);
            require(
                    request.sink == null || completion.byteLength() == request.length,
                    request,
                    " completed as ",
                    completion);
            onSuccess(request);
        } else {
            onFailure(request, completion);
        }
    }

    private Request finishOldest() {
        Request oldest = outstanding.removeFirst();
        node.requests.remove(oldest.work.id());
        return oldest;
    }

    private void onSuccess(Request request) {
        // On iWARP a send or write succeeds once TCP has taken it, whatever the peer then makes of it.
        boolean proves = !context.iwarp || request.sink != null;
        require(!failed, request, " succeeded after an earlier one had failed");
        require(
                request.doom == null || (!proves && request.doom != CompletionStatus.LOC_PROT_ERR),
                request,
                " succeeded");
        require(!managed || request.ordinal < enabled, request, " ran before it was enabled");
        request.onSuccess.run();
        if (proves && request.delivery instanceof ReliableDelivery delivery) {
            delivery.onProof(request);
        }
        context.coverage.count(request.opcode().name());
        context.coverage.count(context.iwarp ? "IWARP" : qp.type().name());
    }

    private void onFailure(Request request, WorkCompletion completion) {
        CompletionStatus status = completion.status();
        require(
                failed ? status == CompletionStatus.WR_FLUSH_ERR : connection.excuses(request, status),
                request,
                " had no reason to fail so: ",
                completion);
        failed = true;
        connection.retire();
        if (request.sink != null) {
            request.sink.collect();
        }
        context.coverage.count(status.name());
    }

    @Override
    public String toString() {
        return qp.type() + " " + qp + " on " + node;
    }
}
