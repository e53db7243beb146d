package io.softverbs.examples.simulate;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.SendRequest;
import java.util.Objects;

/** Makes up requests that must be refused and must change nothing. Each ends its connection. */
final class Mistakes {
    private Mistakes() {}

    /** Posts a mistake, and behind it a good write that must never run. The queue needs room for both. */
    static void post(RunContext context, ReliableDelivery delivery) {
        SendQueueModel sendQueue = delivery.sendQueue;
        sendQueue.connection.doom();
        Request mistake = new Request(context, sendQueue);
        mistake.length = Long.BYTES;
        delivery.aim(mistake.work);
        mistake.doom = choose(context, delivery, mistake);
        sendQueue.post(mistake);

        Request follower = new Request(context, sendQueue);
        delivery.aim(follower.work.write(delivery.region.address(), delivery.region.remoteKey()));
        new ScatteredBuffer(context, sendQueue.node, Long.BYTES, 1).addTo(follower.work);
        follower.doom = CompletionStatus.WR_FLUSH_ERR;
        sendQueue.post(follower);
    }

    private static CompletionStatus choose(RunContext context, ReliableDelivery delivery, Request request) {
        SendRequest work = request.work;
        DeviceModel node = delivery.sendQueue.node;
        long address = delivery.region.address();
        int key = delivery.region.remoteKey();
        int kind = context.between(0, 6);
        if (kind == 0) {
            work.write(address, key).addSge(node.local.address(), Long.BYTES, node.local.remoteKey());
            return CompletionStatus.LOC_PROT_ERR;
        }
        if (kind == 1 && node.device.supports(Capability.ATOMICS)) {
            work.fetchAndAdd(address + 4, key, 1);
            RequestGenerator.addSink(context, request, 1);
            return CompletionStatus.REM_INV_REQ_ERR;
        }
        Integer revoked = delivery.window == null ? null : delivery.window.revokedKey();
        if (kind == 2) {
            key = revoked != null ? revoked : delivery.receiveQueue.node.local.remoteKey();
        } else if (kind == 3 && work.has(SendRequest.Field.DC_TARGET)) {
            work.toTarget(Objects.requireNonNull(work.addressHandle()), work.remoteQueuePair(), ~work.destinationKey());
        } else {
            address += context.chance(50) ? -1 : delivery.size - Long.BYTES + 1;
        }
        if (context.chance(30)) {
            work.read(address, key);
            RequestGenerator.addSink(context, request, 1);
        } else {
            new ScatteredBuffer(context, node, Long.BYTES, 1).addTo(work.write(address, key));
        }
        return CompletionStatus.REM_ACCESS_ERR;
    }
}
