package io.softverbs.examples.simulate;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.SendRequest;
import java.util.Objects;

/** Makes up requests that must be refused and must change nothing. Each ends its connection. */
final class Mistakes {
    private Mistakes() {}

    /** Posts a mistake, and behind it a good write that must never run. The queue needs room for both. */
    static void post(World world, ReliableLane lane) {
        Flow flow = lane.flow;
        flow.connection.doom();
        Request mistake = new Request(world, flow);
        mistake.length = Long.BYTES;
        lane.aim(mistake.work);
        mistake.doom = choose(world, lane, mistake);
        flow.post(mistake);

        Request follower = new Request(world, flow);
        lane.aim(follower.work.write(lane.region.address(), lane.region.remoteKey()));
        new Scatter(world, flow.node, Long.BYTES, 1).addTo(follower.work);
        follower.doom = CompletionStatus.WR_FLUSH_ERR;
        flow.post(follower);
    }

    private static CompletionStatus choose(World world, ReliableLane lane, Request request) {
        SendRequest work = request.work;
        Node node = lane.flow.node;
        long address = lane.region.address();
        int key = lane.region.remoteKey();
        int kind = world.between(0, 6);
        if (kind == 0) {
            work.write(address, key).addSge(node.local.address(), Long.BYTES, node.local.remoteKey());
            return CompletionStatus.LOC_PROT_ERR;
        }
        if (kind == 1 && node.device.supports(Capability.ATOMICS)) {
            work.fetchAndAdd(address + 4, key, 1);
            Workload.addSink(world, request, 1);
            return CompletionStatus.REM_INV_REQ_ERR;
        }
        Integer revoked = lane.window == null ? null : lane.window.revokedKey();
        if (kind == 2) {
            key = revoked != null ? revoked : lane.inbox.node.local.remoteKey();
        } else if (kind == 3 && work.has(SendRequest.Field.DC_TARGET)) {
            work.toTarget(Objects.requireNonNull(work.addressHandle()), work.remoteQueuePair(), ~work.destinationKey());
        } else {
            address += world.chance(50) ? -1 : lane.size - Long.BYTES + 1;
        }
        if (world.chance(30)) {
            work.read(address, key);
            Workload.addSink(world, request, 1);
        } else {
            new Scatter(world, node, Long.BYTES, 1).addTo(work.write(address, key));
        }
        return CompletionStatus.REM_ACCESS_ERR;
    }
}
