package io.softverbs.provider;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.VerbsException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/** What an emulated device can do beyond the verbs. */
public interface SoftDevice {
    /** Returns the emulator behind a device, or throws EINVAL if another provider opened it. */
    static SoftDevice of(Device device) {
        return device.extension(SoftDevice.class)
                .orElseThrow(() -> new VerbsException(Errno.EINVAL, device.name() + " is not an emulated device"));
    }

    /** Adds a rule set to those that this device's queue pairs offer, or throws EEXIST. */
    void registerLsoRuleSet(LsoRuleSet ruleSet, SegmentEditor editor);

    /** Returns a view of a send queue's ring. The device obeys whatever bytes it finds there when it fetches. */
    ByteBuffer sendQueueMemory(QueuePair queuePair);

    /** Makes the next send request that a queue pair starts fail with this status, without running it. */
    void failNextRequest(QueuePair queuePair, CompletionStatus status);

    /**
     * Aims a fault at the packets that this loopback or RoCE device sends and receives, and returns it.
     *
     * @throws VerbsException EOPNOTSUPP on iWARP, and for a fault that corrupts
     */
    Fault inject(Fault fault);

    /**
     * Shows each packet that the device sends or receives from now on; on iWARP, each frame of the connections made from
     * now on. The observer runs in the duty cycle, so it must be quick and must call no verb. If it throws, it is
     * removed with a warning.
     */
    void onPacket(Consumer<? super WirePacket> observer);

    /** Takes the port down, so that nothing passes, or brings it up; the device raises PORT_ERR or PORT_ACTIVE. */
    void setPortActive(boolean active);

    /** Fails the device for good: it raises DEVICE_FATAL, flushes every queue pair and tells no peer. */
    void kill();

    /** Returns the latest warnings that the device logged, oldest first. */
    List<String> warnings();

    /**
     * Returns what the buffer checker has found since the last call, also after the device has closed. It is empty
     * unless the device was opened with {@link DeviceOptions#check(boolean)}.
     */
    List<String> takeBufferReports();

    /**
     * Returns the queue pairs, regions and other objects of the verbs that are open on the device, oldest first, and
     * then the connection manager's channels and ids.
     */
    List<AutoCloseable> openObjects();

    /**
     * Tells the buffer checker that several requests at a time may fill the same bytes of a region, as in a benchmark
     * that does not care whose data stays.
     */
    default void allowOverlap(MemoryRegion region) {}

    /** Returns what keeps this device from talking to other stacks and how to mend that, or an empty string. */
    String limitation();
}
