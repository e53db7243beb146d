package io.softverbs.junit;

import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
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
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Puts the state of a test's devices into a few lines. The timeline has the rest. */
final class Postmortem {
    private static final int MAX_PACKETS = 6;
    private static final int MAX_QUEUES = 6;
    private static final int MAX_LINES_OF_QUEUE = 12;
    private static final int MAX_IDS = 3;
    private static final int MAX_WARNINGS = 5;

    /** In a dump, a send request that has not finished, or a completion that has not been polled. */
    private static final Pattern PENDING = Pattern.compile("^  (WQE .*, (waiting|in flight)$|CQE )", Pattern.MULTILINE);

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

    /** The queues that the failure names are shown even if they are idle. */
    String describe(List<Device> devices, String failure) {
        StringBuilder text = new StringBuilder();
        for (Device device : devices) {
            text.append("device ")
                    .append(device.name())
                    .append('\n')
                    .append(describe(device, failure).indent(2));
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

    private static String describe(Device device, String failure) {
        StringBuilder text = new StringBuilder(describeQueues(device, failure));
        openObjects(device).stream()
                .filter(ConnectionId.class::isInstance)
                .limit(MAX_IDS)
                .forEach(id -> text.append(id).append('\n'));
        StringJoiner counters = new StringJoiner(" ", "counters: ", "\n");
        device.counters().forEach((name, value) -> {
            if (value != 0) {
                counters.add(name + "=" + value);
            }
        });
        text.append(counters);
        List<String> warnings =
                device.extension(SoftDevice.class).map(SoftDevice::warnings).orElse(List.of());
        warnings.subList(Math.max(0, warnings.size() - MAX_WARNINGS), warnings.size())
                .forEach(warning -> text.append("warning: ").append(warning).append('\n'));
        return text.toString();
    }

    private static String describeQueues(Device device, String failure) {
        List<AutoCloseable> queues = new ArrayList<>(openObjects(device));
        queues.removeIf(object -> !(object instanceof QueuePair
                || object instanceof SharedReceiveQueue
                || object instanceof CompletionQueue));
        // What the failure names goes first, and then queue pairs, since they say the most.
        queues.sort(Comparator.comparing((AutoCloseable queue) -> !names(failure, queue))
                .thenComparing(queue -> !(queue instanceof QueuePair)));
        List<String> involved = new ArrayList<>();
        for (AutoCloseable queue : queues) {
            String dump = dump(queue);
            if (names(failure, queue) || PENDING.matcher(dump).find() || isSuspect(queue, failure)) {
                involved.add(shorten(dump));
            }
        }
        int shown = Math.min(involved.size(), MAX_QUEUES);
        int idle = queues.size() - involved.size();
        return String.join("", involved.subList(0, shown))
                + (shown < involved.size() ? "more queues that are not idle: " + (involved.size() - shown) + "\n" : "")
                + (idle > 0 ? "idle queues: " + idle + "\n" : "");
    }

    private static boolean names(String failure, @Nullable Object queue) {
        return queue != null
                && Pattern.compile(Pattern.quote(queue.toString()) + "(?!\\p{XDigit})")
                        .matcher(failure)
                        .find();
    }

    /** A queue pair with nothing to do still matters if it cannot work, or if the failure is about one of its CQs. */
    private static boolean isSuspect(AutoCloseable queue, String failure) {
        if (!(queue instanceof QueuePair queuePair)) {
            return false;
        }
        try {
            QueuePairConfig config = queuePair.config();
            return queuePair.state() != QueuePairState.RTS
                    || names(failure, config.sendCq())
                    || names(failure, config.receiveCq());
        } catch (VerbsException e) {
            // Another of the test's threads has just closed it.
            return false;
        }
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
