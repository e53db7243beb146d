package io.softverbs.provider.driver;

import io.softverbs.api.Errno;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WindowBinding;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.EnabledCount;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.hca.WaitBase;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Rights;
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
        Window window = device.own(request.window(), WindowHandle.class, "window").window;
        WindowBinding binding = Objects.requireNonNull(request.binding(), "the binding");
        if (window.type != type) {
            throw Checks.invalid("a window of " + window.type + " is bound with "
                    + (type == MemoryWindow.Type.TYPE_1 ? "SendRequest" : "QueuePair") + ".bindWindow");
        }
        Checks.range("the key's tag", request.keyTag(), 0, 0xFF);
        Checks.range("the window's length", binding.length(), 0, Long.MAX_VALUE);
        Region region =
                binding.region() == null ? null : device.own(binding.region(), RegionHandle.class, "region").region;
        int rights = Rights.of(binding.access());
        if (region == null && binding.length() > 0) {
            throw Checks.invalid("a window of " + binding.length() + " bytes needs a region");
        }
        if (type == MemoryWindow.Type.TYPE_1 && (rights & Rights.ZERO_BASED) != 0) {
            throw Checks.invalid("only a window of TYPE_2 can be ZERO_BASED");
        }
        if (type == MemoryWindow.Type.TYPE_1 && region != null && region.domain() != window.domain()) {
            throw new VerbsException(Errno.EPERM, region + " is in another protection domain than the window");
        }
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
