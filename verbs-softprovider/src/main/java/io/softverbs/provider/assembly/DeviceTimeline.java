package io.softverbs.provider.assembly;

import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.hca.Hca;
import io.softverbs.provider.tap.PacketObservers;
import io.softverbs.provider.timeline.DeviceRecorder;
import io.softverbs.provider.timeline.Recording;
import io.softverbs.provider.timeline.TimelineFile;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Attaches a recorder to one device, and has the page written when that closes. */
final class DeviceTimeline {
    final DeviceRecorder recorder;

    private final @Nullable TimelineFile file;

    /** Throws if the options name a file that cannot be written. A simulation gives its own recording. */
    DeviceTimeline(Hca hca, DeviceOptions options, @Nullable Recording given, PacketObservers packets) {
        Recording recording =
                given == null && options.keptTimeline() instanceof DeviceRecorder other ? other.recording() : given;
        Path path = options.timeline();
        file = path == null ? null : TimelineFile.join(path, recording);
        if (recording == null) {
            recording = file != null ? file.recording() : Recording.inRealTime();
        }
        recorder = new DeviceRecorder(recording, hca.name());
        // It comes last, so that it sees the time and the bytes after any observer that holds a thread up.
        hca.setObserver(hca.observer().andThen(recorder));
        hca.log().setListener(recorder::onWarning);
        packets.add(recorder::onPacket);
    }

    void close() {
        recorder.onClosed();
        if (file != null) {
            file.leave();
        }
    }
}
