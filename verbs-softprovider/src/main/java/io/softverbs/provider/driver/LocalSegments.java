package io.softverbs.provider.driver;

import io.softverbs.api.MemoryWindow;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.EnabledCount;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.WaitBase;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Window;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import java.nio.ByteBuffer;
import java.util.Objects;

/** Checks and writes the segments of requests that name other objects of the device: binds, waits and enables. */
final class LocalSegments {
    private LocalSegments() {}

    /** Writes a bind segment, and returns the key that the window will have. */
    static int putBind(DeviceHandle device, SendRequest request, MemoryWindow.Type type, ByteBuffer ring, int at) {
        WindowHandle handle = device.own(request.window(), WindowHandle.class, "window");
        Window window = handle.window;
        WindowBinding binding = Objects.requireNonNull(request.binding(), "the binding");
        Region region =
                binding.region() == null ? null : device.own(binding.region(), RegionHandle.class, "region").region;
        MemoryChecks.checkBind(handle, type, binding, request.keyTag(), handle.domain);
        int rights = MemoryChecks.flagsOf(binding.access());
        ring.putInt(at + Wqe.BIND_ACCESS, rights);
        ring.putInt(at + Wqe.BIND_REGION_KEY, region == null ? 0 : region.localKey());
        ring.putLong(at + Wqe.BIND_ADDRESS, region == null ? 0 : region.address() + binding.offset());
        ring.putLong(at + Wqe.BIND_LENGTH, binding.length());
        int key = (window.announcedKey() & ~0xFF) | request.keyTag();
        window.announce(key);
        return key;
    }

    /** Writes a wait or enable segment and moves the base on; the caller holds the engine's lock. */
    static void putWaitOrEnable(
            DeviceHandle device, SendRequest request, WqeOpcode operation, ByteBuffer ring, int at) {
        int count = request.count();
        Checks.range("its count", count, 0, Integer.MAX_VALUE);
        WaitBase waitBase;
        if (operation == WqeOpcode.CQE_WAIT) {
            Cq cq = device.own(request.waitQueue(), CqHandle.class, "completion queue to wait for").cq;
            waitBase = cq.waitBase;
            ring.putInt(at + Wqe.WAIT_INDEX, waitBase.base() + count - 1).putInt(at + Wqe.WAIT_OBJECT, cq.number);
        } else {
            Qp target = device.own(request.enableQueuePair(), QueuePairHandle.class, "queue pair to enable")
                    .core();
            boolean sends = operation == WqeOpcode.SEND_ENABLE;
            EnabledCount enabled = sends ? target.sendQueue.enabled() : target.receiveQueue.enabled();
            if (enabled == null) {
                throw Checks.invalid(
                        target + " was not created with the flag " + (sends ? "MANAGED_SEND" : "MANAGED_RECEIVE"));
            }
            waitBase = enabled.waitBase;
            int available = (sends ? target.sendQueue.ring.postedRequests() : target.receiveQueue.ring.doorbell())
                    - waitBase.base();
            if (count > available) {
                throw Checks.invalid("it enables " + count + " requests of " + target + ", which has only " + available
                        + " posted beyond its base of " + waitBase.base());
            }
            count = count == 0 ? available : count;
            ring.putInt(at + Wqe.WAIT_INDEX, waitBase.base() + count).putInt(at + Wqe.WAIT_OBJECT, target.number);
        }
        ring.putLong(at, 0);
        waitBase.post(count, request.has(SendRequest.Field.ADVANCE_BASE));
    }
}
