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
final class Connection {
    final List<Flow> flows = new ArrayList<>();
    final List<QueuePair> queuePairs = new ArrayList<>();
    final List<Inbox> ownInboxes = new ArrayList<>();
    /** What closing does besides closing the queue pairs. */
    Runnable onClose = () -> {};

    private final World world;
    private final Weather weather;
    private final Set<Flow> sealed = new HashSet<>();
    private boolean doomed;
    private boolean retiring;

    Connection(World world, Weather weather) {
        this.world = world;
        this.weather = weather;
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
        QueuePair victim = world.anyOf(queuePairs);
        world.note("abort", victim);
        victim.modify(new QueuePairAttributes().state(QueuePairState.ERR));
    }

    /** Returns whether this may be the first failure of a send queue. */
    boolean excuses(Request request, CompletionStatus status) {
        if (status == request.doom) {
            return true;
        }
        if (world.iwarp) {
            return doomed || weather.mayBreakConnections();
        }
        // The NAK of a mistake can be lost, as can any answer of a peer that then falls silent.
        boolean unanswered = (doomed && (request.doom == null || !weather.isCalm())) || weather.mayBreakConnections();
        return status == CompletionStatus.RETRY_EXC_ERR
                ? unanswered
                : status == CompletionStatus.WR_FLUSH_ERR && doomed && request.doom == null;
    }

    /** Puts a last request on each queue, once, and returns whether all have completed. */
    boolean drain(Workload workload) {
        for (Flow flow : flows) {
            if (flow.room() > 0 && sealed.add(flow)) {
                workload.postProbe(world.anyOf(flow.lanes));
            }
        }
        return sealed.size() == flows.size()
                && flows.stream().allMatch(flow -> flow.isIdle() && !flow.node.isEnabling());
    }

    /** Lets a drained connection take work again. */
    void resume() {
        sealed.clear();
    }

    void close() {
        world.note("close", queuePairs);
        for (QueuePair qp : queuePairs) {
            qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
        }
        world.nodes.forEach(Node::poll);
        for (Inbox inbox : ownInboxes) {
            require(inbox.isEmpty(), "ERR did not flush every receive of ", queuePairs);
            inbox.node.inboxes.remove(inbox);
        }
        onClose.run();
        queuePairs.forEach(QueuePair::close);
        world.coverage.count("connections");
    }
}
