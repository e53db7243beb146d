package io.softverbs.provider.timeline;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.driver.QueuePairHandle;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.ring.WorkRing;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Writes a recording as JSON, one event to a line, and puts that and the page's sources into one file. */
final class PageWriter {
    /** In the order in which they run. */
    private static final List<String> SCRIPTS = List.of(
            "text.js",
            "model.js",
            "packets.js",
            "requests.js",
            "memory.js",
            "labels.js",
            "rows.js",
            "diagram.js",
            "details.js",
            "main.js");

    private final Table queues = new Table();
    private final Table regions = new Table();
    private final Table stacks = new Table();
    private final Map<WorkRing, Integer> rings = new HashMap<>();

    /** Objects that events name by their index. */
    private static final class Table {
        final Map<Object, Integer> indexes = new HashMap<>();
        final List<Fields> rows = new ArrayList<>();

        int indexOf(Object key, Supplier<Fields> row) {
            return indexes.computeIfAbsent(key, unused -> {
                rows.add(row.get());
                return rows.size() - 1;
            });
        }
    }

    private PageWriter() {}

    static void write(Recording recording, Path file) {
        String data;
        synchronized (recording) {
            data = new PageWriter().toJson(recording);
        }
        try {
            StringBuilder script = new StringBuilder();
            for (String name : SCRIPTS) {
                script.append(source(name));
            }
            // The data goes in last, so that no text in it is taken for a placeholder.
            String page = source("page.html")
                    .replace("/*STYLE*/", source("page.css") + source("diagram.css") + source("details.css"))
                    .replace("/*SCRIPT*/", script)
                    .replace("/*DATA*/", data);
            Path directory = file.toAbsolutePath().getParent();
            if (directory != null && !Files.isDirectory(directory)) {
                Files.createDirectories(directory);
            }
            // Not a channel, which an interrupt would close.
            try (OutputStream out = new FileOutputStream(file.toFile())) {
                out.write(page.getBytes(UTF_8));
            }
        } catch (IOException e) {
            throw new VerbsException(Errno.EIO, "the timeline " + file + " cannot be written: " + e.getMessage());
        }
    }

    private static String source(String name) throws IOException {
        try (InputStream in = Objects.requireNonNull(PageWriter.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private String toJson(Recording recording) {
        StringBuilder events = new StringBuilder();
        for (Event event : recording.events) {
            events.append(events.isEmpty() ? "\n{" : ",\n{")
                    .append(references(event))
                    .append(',')
                    .append(event.fields)
                    .append('}');
        }
        List<Fields> lanes = new ArrayList<>();
        for (Lane lane : recording.lanes) {
            lanes.add(new Fields().put("name", lane.name));
            lane.regions.forEach(region -> indexOf(region, lane.index));
        }
        return "{" + new Fields().put("title", recording.title).put("dropped", recording.dropped)
                + array("devices", lanes) + array("queues", queues.rows) + array("regions", regions.rows)
                + array("stacks", stacks.rows) + ",\n\"events\":[" + events + "]}";
    }

    private static String array(String name, List<Fields> rows) {
        return rows.stream()
                .map(row -> "\n{" + row + "}")
                .collect(Collectors.joining(",", ",\n\"" + name + "\":[", "]"));
    }

    private Fields references(Event event) {
        Fields fields = new Fields().put("time", event.timeNanos).put("device", event.lane);
        if (event.queue != null) {
            Object queue = event.queue instanceof QueuePairHandle handle ? handle.core() : event.queue;
            fields.put("queue", queues.indexOf(queue, () -> describe(queue, event.lane)));
        }
        if (event.ring != null) {
            fields.put("ring", rings.computeIfAbsent(event.ring, unused -> rings.size()));
        }
        if (event.region != null) {
            fields.put("region", indexOf(event.region, event.lane));
        }
        if (!event.stack.isEmpty()) {
            String frames = event.stack.stream().map(Object::toString).collect(Collectors.joining("\n"));
            fields.put("stack", stacks.indexOf(frames, () -> new Fields().put("frames", frames)));
        }
        return event.repeats > 0 ? fields.put("repeats", event.repeats) : fields;
    }

    private static Fields describe(Object queue, int lane) {
        Fields fields = new Fields().put("device", lane).put("label", queue.toString());
        return queue instanceof Qp qp
                ? fields.put("number", qp.number).put("name", qp.name).put("type", qp.type.name())
                : fields;
    }

    private int indexOf(Region region, int lane) {
        return regions.indexOf(
                region,
                () -> new Fields()
                        .put("device", lane)
                        .put("name", region.name)
                        .put("label", region.toString())
                        .hex("address", region.address())
                        .hex("lkey", region.localKey())
                        .hex("rkey", region.remoteKey()));
    }
}
