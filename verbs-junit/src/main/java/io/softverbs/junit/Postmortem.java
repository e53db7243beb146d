package io.softverbs.junit;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.QueuePair;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.StringJoiner;

/** Puts the state of a test's devices into words. */
final class Postmortem {
    private static final int MAX_PACKETS = 32;
    private static final int MAX_QUEUES = 16;
    private static final int MAX_LINES_OF_QUEUE = 40;

    // Guarded by itself, since devices on real links run on threads of their own.
    private final Deque<WirePacket> packets = new ArrayDeque<>();

    void remember(WirePacket packet) {
        // An arrival that nothing happened to would repeat the departure.
        if (packet.isOutgoing() || packet.fate() != WirePacket.Fate.PASSED) {
            synchronized (packets) {
                if (packets.size() == MAX_PACKETS) {
                    packets.removeFirst();
                }
                packets.addLast(packet);
            }
        }
    }

    String describe(List<Device> devices) {
        StringBuilder text = new StringBuilder();
        for (Device device : devices) {
            text.append("device ")
                    .append(device.name())
                    .append('\n')
                    .append(describe(device).indent(2));
        }
        synchronized (packets) {
            text.append(packets.isEmpty() ? "no packets\n" : "last packets\n");
            packets.forEach(packet -> text.append("  ").append(packet).append('\n'));
        }
        return text.toString();
    }

    /** A real adapter does not list its objects. */
    static List<AutoCloseable> openObjects(Device device) {
        return device.extension(SoftDevice.class).map(SoftDevice::openObjects).orElse(List.of());
    }

    private static String describe(Device device) {
        List<AutoCloseable> queues = new ArrayList<>(openObjects(device));
        queues.removeIf(object -> !(object instanceof QueuePair
                || object instanceof SharedReceiveQueue
                || object instanceof CompletionQueue));
        // Queue pairs first, since they say the most.
        queues.sort(Comparator.comparing(queue -> !(queue instanceof QueuePair)));
        StringBuilder text = new StringBuilder();
        queues.stream().limit(MAX_QUEUES).forEach(queue -> text.append(shorten(dump(queue))));
        if (queues.size() > MAX_QUEUES) {
            text.append("and ").append(queues.size() - MAX_QUEUES).append(" more queues\n");
        }
        openObjects(device).stream()
                .filter(ConnectionId.class::isInstance)
                .limit(MAX_QUEUES)
                .forEach(id -> text.append(id).append('\n'));
        StringJoiner counters = new StringJoiner(" ", "counters: ", "\n");
        device.counters().forEach((name, value) -> {
            if (value != 0) {
                counters.add(name + "=" + value);
            }
        });
        text.append(counters);
        device.extension(SoftDevice.class)
                .map(SoftDevice::warnings)
                .orElse(List.of())
                .forEach(warning -> text.append("warning: ").append(warning).append('\n'));
        return text.toString();
    }

    private static String dump(AutoCloseable queue) {
        try {
            if (queue instanceof QueuePair queuePair) {
                return queuePair.dump();
            }
            return queue instanceof CompletionQueue cq ? cq.dump() : ((SharedReceiveQueue) queue).dump();
        } catch (VerbsException e) {
            // Another of the test's threads has just closed it.
            return e.explanation();
        }
    }

    private static String shorten(String dump) {
        List<String> lines = dump.lines().toList();
        int shown = Math.min(lines.size(), MAX_LINES_OF_QUEUE);
        return String.join("\n", lines.subList(0, shown))
                + (shown < lines.size() ? "\n  and " + (lines.size() - shown) + " more lines\n" : "\n");
    }
}
