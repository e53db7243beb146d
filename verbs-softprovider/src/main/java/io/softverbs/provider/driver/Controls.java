package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SegmentEditor;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.ring.SendRing;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** What a test can do to a device beyond the verbs. */
final class Controls implements SoftDevice {
    private final DeviceHandle device;
    private final Hca hca;

    Controls(DeviceHandle device) {
        this.device = device;
        hca = device.hca();
    }

    private void locked(Runnable action) {
        device.enter();
        try {
            action.run();
        } finally {
            hca.engine().unlock();
        }
    }

    @Override
    public void registerLsoRuleSet(LsoRuleSet ruleSet, SegmentEditor editor) {
        device.require(Capability.LSO, "a rule set");
        locked(() -> hca.ruleSets().register(ruleSet, editor));
    }

    @Override
    public ByteBuffer sendQueueMemory(QueuePair queuePair) {
        SendRing ring = device.own(queuePair).core().sendQueue.ring;
        // The application may write through this view after it has closed the queue pair.
        locked(() -> device.own(queuePair).core().sendQueue.ring.neverReuse());
        return ring.memory.duplicate();
    }

    @Override
    public void failNextRequest(QueuePair queuePair, CompletionStatus status) {
        if (Objects.requireNonNull(status) == CompletionStatus.SUCCESS) {
            throw Checks.invalid("a request cannot fail with SUCCESS");
        }
        locked(() -> device.own(queuePair).core().sendQueue.failNext(status));
    }

    @Override
    public Fault inject(Fault fault) {
        locked(() -> device.extension(Traffic.class).orElseThrow().inject(fault));
        return fault;
    }

    @Override
    public void onPacket(Consumer<? super WirePacket> observer) {
        locked(() -> device.extension(Traffic.class).orElseThrow().onPacket(observer));
    }

    @Override
    public void setPortActive(boolean active) {
        locked(() -> {
            hca.setPortActive(active, device, null);
            if (hca.isUp()) {
                device.port().onUp();
            }
        });
    }

    @Override
    public void kill() {
        locked(() -> device.kill("was killed"));
    }

    @Override
    public List<String> warnings() {
        return device.inspect(() -> {
            hca.observer().flushLog();
            return hca.log().recent();
        });
    }

    @Override
    public List<String> takeBufferReports() {
        return device.inspect(hca.observer()::takeReports);
    }

    @Override
    public void allowOverlap(MemoryRegion region) {
        device.own(region, RegionHandle.class, "region").region.allowsOverlap = true;
    }

    @Override
    public List<AutoCloseable> openObjects() {
        return device.openObjects();
    }

    @Override
    public String limitation() {
        return device.port().limitation();
    }
}
