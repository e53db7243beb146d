package io.softverbs.provider.sim;

import io.softverbs.api.QueuePairState;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.WeakOrder;
import io.softverbs.provider.memory.Region;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Attaches weak ordering to a device. Acknowledged bytes are never lost, and revoking a right is final, so whatever
 * ends a queue pair or a key first does the accesses that are queued for it.
 */
final class WeakOrdering implements DeviceObserver {
    private final Map<Qp, WeakQueuePair> queuePairs = new HashMap<>();
    private @Nullable WeakDevice device;

    /** Must precede the device's first verb. */
    void attach(WeakDevice newDevice) {
        device = newDevice;
    }

    private WeakQueuePair orderOf(Qp qp) {
        return queuePairs.computeIfAbsent(qp, unused -> new WeakQueuePair(Objects.requireNonNull(device), qp));
    }

    @Override
    public WeakOrder weakOrderOf(Qp qp) {
        return orderOf(qp);
    }

    @Override
    public boolean maySend(Qp qp, int ordinal, Message message) {
        return message.operation().isLocal
                || message.operation().fetchesData
                || orderOf(qp).hasSource(message, ordinal);
    }

    @Override
    public void onStateChanged(Qp qp, QueuePairState previous) {
        WeakQueuePair order = qp.state() == QueuePairState.RESET ? queuePairs.remove(qp) : queuePairs.get(qp);
        if (order != null && qp.state() == QueuePairState.SQE) {
            order.dropSource();
        } else if (order != null && (qp.state() == QueuePairState.ERR || qp.state() == QueuePairState.RESET)) {
            order.finish();
        }
    }

    @Override
    public void onRevoking(int key) {
        Objects.requireNonNull(device).finishFor(key);
    }

    @Override
    public void onDeregistering(Region region) {
        onRevoking(region.remoteKey());
    }
}
