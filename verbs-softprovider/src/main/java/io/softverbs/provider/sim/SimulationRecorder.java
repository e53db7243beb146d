package io.softverbs.provider.sim;

import io.softverbs.api.Device;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.engine.SimulatedNode;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.tap.PacketObservers;
import io.softverbs.provider.timeline.DeviceRecorder;
import io.softverbs.provider.timeline.Recording;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Adds to a timeline what no device sees: faults, the fates of packets, and threads. It does nothing until it starts. */
final class SimulationRecorder {
    private final SimulatedRunner runner;
    private final PacketObservers packets;
    private final long seed;
    private final Map<SimulatedNode, DeviceRecorder> nodes = new HashMap<>();
    private @Nullable Recording recording;

    SimulationRecorder(SimulatedRunner runner, PacketObservers packets, long seed) {
        this.runner = runner;
        this.packets = packets;
        this.seed = seed;
    }

    Recording start() {
        if (recording == null) {
            Recording started = new Recording("A simulation with seed " + seed, runner.engine()::clock);
            packets.add(packet -> started.setFateOfLastPacket(packet.fate()));
            runner.scheduler().setListener((node, text) -> {
                DeviceRecorder device = nodes.get(node);
                if (device != null) {
                    device.addThreadEvent(text);
                } else {
                    started.addThreadEvent(text);
                }
            });
            recording = started;
        }
        return recording;
    }

    @Nullable
    Recording recording() {
        return recording;
    }

    void onOpened(SimulatedNode node, Device device) {
        if (Timeline.of(device) instanceof DeviceRecorder recorder) {
            nodes.put(node, recorder);
        }
    }

    /** Notes a fault or its end. The words are joined by spaces, and a device among them goes by its name. */
    void addFault(Object... words) {
        if (recording != null) {
            StringBuilder text = new StringBuilder();
            for (Object word : words) {
                text.append(word instanceof Device device ? device.name() : word)
                        .append(' ');
            }
            recording.addFault(text.toString().strip());
        }
    }
}
