package io.softverbs.examples.simulate;

import static io.softverbs.examples.simulate.Violation.require;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Queue pairs that are made, fail and are closed together: two of RC, UC or XRC, or one sender of UD or DC. */
final class QueuePairGroup {
    final List<SendQueueModel> sendQueues = new ArrayList<>();
    final List<QueuePair> queuePairs = new ArrayList<>();
    final List<ReceiveQueueModel> ownReceiveQueues = new ArrayList<>();
    /** What closing does besides closing the queue pairs. */
    Runnable onClose = () -> {};

    private final RunContext context;
    private final FaultSchedule faults;
    private final Set<SendQueueModel> sealed = new HashSet<>();
    private boolean doomed;
    private boolean retiring;

    QueuePairGroup(RunContext context, FaultSchedule faults) {
        this.context = context;
        this.faults = faults;
    }

    /** Returns whether it takes no more work. */
    boolean isRetiring() {
        return retiring;
    }

    /** Lets its work end, after which it is closed. */
    void retire() {
        retiring = true;
    }

    /** Notes that the application is breaking it on purpose. */
    void doom() {
        doomed = true;
        retire();
    }

    /** Moves one of its queue pairs to ERR, with whatever is under way. */
    void abort() {
        doom();
        QueuePair victim = context.anyOf(queuePairs);
        context.note("abort", victim);
        victim.modify(new QueuePairAttributes().state(QueuePairState.ERR));
    }

    /** Returns whether a fault or a deliberate mistake can explain this status as the first failure of a send queue. */
    boolean excuses(Request request, CompletionStatus status) {
        if (status == request.doom) {
            return true;
        }
        if (context.iwarp) {
            return doomed || faults.mayBreakConnections();
        }
        // The NAK of a mistake can be lost, as can any answer of a peer that then falls silent.
        boolean unanswered = (doomed && (request.doom == null || !faults.isCalm())) || faults.mayBreakConnections();
        return status == CompletionStatus.RETRY_EXC_ERR
                ? unanswered
                : status == CompletionStatus.WR_FLUSH_ERR && doomed && request.doom == null;
    }

    /** Puts a last request on each queue, once, and returns whether all have completed. */
    boolean drain(RequestGenerator workload) {
        for (SendQueueModel sendQueue : sendQueues) {
            if (sendQueue.room() > 0 && sealed.add(sendQueue)) {
                workload.postProbe(context.anyOf(sendQueue.deliveries));
            }
        }
        return sealed.size() == sendQueues.size()
                && sendQueues.stream().allMatch(sendQueue -> sendQueue.isIdle() && !sendQueue.node.isEnabling());
    }

    /** Lets a drained connection take work again. */
    void resume() {
        sealed.clear();
    }

    void close() {
        context.note("close", queuePairs);
        for (QueuePair qp : queuePairs) {
            qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
        }
        context.nodes.forEach(DeviceModel::poll);
        for (ReceiveQueueModel receiveQueue : ownReceiveQueues) {
            require(receiveQueue.isEmpty(), "ERR did not flush every receive of ", queuePairs);
            receiveQueue.node.receiveQueues.remove(receiveQueue);
        }
        onClose.run();
        queuePairs.forEach(QueuePair::close);
        context.coverage.count("connections");
    }
}
