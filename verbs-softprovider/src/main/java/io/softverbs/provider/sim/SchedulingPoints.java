package io.softverbs.provider.sim;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.engine.SimulatedNode;
import io.softverbs.provider.engine.Step;
import io.softverbs.provider.engine.ThreadScheduler;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.WorkRing;
import io.softverbs.provider.ring.WqeOpcode;
import org.jspecify.annotations.Nullable;

/** Tells the scheduler of each verb and region access on one device, and of what a polling thread could notice there. */
final class SchedulingPoints implements DeviceObserver {
    private final ThreadScheduler scheduler;
    private final SimulatedNode node;

    SchedulingPoints(ThreadScheduler scheduler, SimulatedNode node) {
        this.scheduler = scheduler;
        this.node = node;
    }

    @Override
    public void onVerb() {
        scheduler.step(Step.VERB, node);
    }

    @Override
    public void onPoll() {
        scheduler.step(Step.POLL, node);
    }

    @Override
    public void onRegionAccess(Region region, long offset, long length, boolean write) {
        if (write) {
            scheduler.step(Step.WRITE, node);
            node.onChange();
        } else {
            scheduler.read(node, region, offset);
        }
    }

    @Override
    public void onSendPosted(Qp qp, QueuePairConfig config, int ordinal, WqeOpcode operation, SendRequest request) {
        scheduler.onBusy();
    }

    @Override
    public void onPolled(WorkRing queue, int slot, WorkCompletion completion) {
        scheduler.onBusy();
    }

    @Override
    public void onFinished(Qp qp, WorkRing ring, int slot, CompletionStatus status, @Nullable Cq cq) {
        if (cq != null) {
            node.onAccess(true);
        }
    }

    @Override
    public void onDmaDone(Span span, int bytes, boolean write) {
        node.onAccess(write);
    }
}
