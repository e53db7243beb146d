package io.softverbs.provider.assembly;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Fault;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.driver.Traffic;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.link.StreamNetwork;
import io.softverbs.provider.roce.RocePort;
import io.softverbs.provider.tap.CapturedPacket;
import io.softverbs.provider.tap.PacketObservers;
import io.softverbs.provider.tap.PcapWriter;
import io.softverbs.provider.tap.TappedLink;
import io.softverbs.provider.tap.TappedNetwork;
import io.softverbs.provider.timeline.Recording;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Puts the wrappers of the {@code tap} package around a device's link, once options or a test ask for them. */
final class Tap implements Traffic, Runnable, Consumer<Throwable> {
    /** The files that the open devices of this process record in, each with its device's name. */
    private static final Map<Path, String> RECORDING = new ConcurrentHashMap<>();

    private final Hca hca;
    private final DeviceOptions options;
    private final Runnable onClosed;
    private @Nullable PacketObservers watchers;
    private @Nullable DeviceTimeline timeline;
    private @Nullable PcapWriter pcap;
    private @Nullable Path pcapFile;
    private boolean captureFailed;
    private @Nullable RocePort port;
    private @Nullable PacketLink bareLink;

    /** Opens the capture file and starts the timeline, if there are to be any, or throws. */
    Tap(Hca hca, DeviceOptions options, @Nullable Recording recording, Runnable onClosed) {
        this.onClosed = onClosed;
        this.hca = hca;
        this.options = options;
        Path file = options.pcap();
        try {
            if (file != null) {
                startCapture(file);
            }
            if (recording != null || options.timeline() != null || options.keptTimeline() != null) {
                timeline = new DeviceTimeline(hca, options, recording, watchers());
            }
        } catch (VerbsException e) {
            endCapture();
            throw e;
        }
    }

    /** Lets tests reach it and the timeline through the device. */
    void attach(DeviceHandle device) {
        device.addExtension(Traffic.class, this);
        if (timeline != null) {
            device.addExtension(Timeline.class, timeline.recorder);
        }
    }

    /** Two writers would garble the file, and programs often open each of their devices from one spec. */
    private void startCapture(Path file) {
        Path absolute = file.toAbsolutePath().normalize();
        String recorder = RECORDING.putIfAbsent(absolute, hca.name());
        if (recorder != null) {
            hca.log().warn("it records nothing, because the open device " + recorder + " records in " + file);
            return;
        }
        try {
            pcap = PcapWriter.create(file, hca.engine().epochMicros());
        } catch (RuntimeException e) {
            RECORDING.remove(absolute);
            throw e;
        }
        pcapFile = absolute;
        watchers().add(this::record);
    }

    private void record(CapturedPacket packet) {
        try {
            if (pcap != null && !captureFailed) {
                pcap.accept(packet);
            }
        } catch (UncheckedIOException e) {
            captureFailed = true;
            hca.log()
                    .warn("the capture has stopped, because the pcap file " + pcapFile + " cannot be written: "
                            + e.getCause());
        }
    }

    /** Starts a RoCE port's link. */
    void start(RocePort newPort, PacketLink link) {
        port = newPort;
        bareLink = link;
        if (watchers != null || options.loss() > 0) {
            wrapLink();
        } else {
            link.start(newPort);
        }
    }

    /** Returns the network for an iWARP port to use. */
    StreamNetwork wrap(StreamNetwork network) {
        return new TappedNetwork(hca.engine(), network, watchers());
    }

    private PacketObservers watchers() {
        if (watchers == null) {
            watchers = new PacketObservers(this);
        }
        return watchers;
    }

    private void wrapLink() {
        if (port != null && bareLink != null) {
            PacketLink tapped =
                    new TappedLink(hca.engine(), hca.counters(), bareLink, watchers(), options.loss(), options.seed());
            bareLink = null;
            port.replaceLink(tapped);
            tapped.start(port);
        }
    }

    @Override
    public void inject(Fault fault) {
        if (port == null || fault.fate() == WirePacket.Fate.CORRUPTED) {
            throw new VerbsException(
                    Errno.EOPNOTSUPP,
                    port == null
                            ? hca.name() + " runs on TCP, which loses no packet; a Simulation can break its streams"
                            : "a device's link adds the ICRC last, so only Simulation.inject can corrupt a packet");
        }
        watchers().add(fault);
        if (timeline != null) {
            timeline.recorder.addFault("chosen packets will be " + fault.fate());
        }
        wrapLink();
    }

    @Override
    public void onPacket(Consumer<? super WirePacket> observer) {
        watchers().add(observer);
        wrapLink();
    }

    @Override
    public void accept(Throwable thrown) {
        hca.log().warn("a packet observer, filter or capture was removed because it threw " + thrown);
    }

    /** Sees the device off, and ends the timeline and the capture. */
    @Override
    public void run() {
        onClosed.run();
        if (timeline != null) {
            timeline.close();
        }
        endCapture();
    }

    private void endCapture() {
        if (pcap != null) {
            RECORDING.remove(pcapFile);
            pcap.close();
        }
    }
}
