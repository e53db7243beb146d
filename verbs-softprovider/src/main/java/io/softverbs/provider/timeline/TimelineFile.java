package io.softverbs.provider.timeline;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.Log;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The file of the option {@code timeline}. The devices that name it while they are open together share its page. */
public final class TimelineFile {
    /** Writing the page as each of very many devices closes would take minutes, and the last one writes it anyway. */
    private static final int MOST_DEVICES_STILL_OPEN = 8;

    /** A simulation's devices have its recording, and all others none yet. */
    private record Key(Path file, @Nullable Recording given) {}

    // Guarded by itself, as is the count of devices.
    private static final Map<Key, TimelineFile> OPEN = new HashMap<>();

    private final Key key;
    private final Recording recording;

    /** A program that hangs is stopped with its devices open, and that is when its timeline is wanted most. */
    private final Thread atExit = new Thread(this::write, "softverbs timeline");

    private int devices;

    private TimelineFile(Key key) {
        this.key = key;
        recording = key.given != null ? key.given : Recording.inRealTime();
    }

    /** Counts one more device that records in a file, or throws EIO if that could not be written. */
    public static TimelineFile join(Path file, @Nullable Recording given) {
        Key key = new Key(file.toAbsolutePath().normalize(), given);
        requireWritable(key.file);
        synchronized (OPEN) {
            TimelineFile joined = OPEN.computeIfAbsent(key, TimelineFile::new);
            if (joined.devices++ == 0) {
                joined.writeAtExit(true);
            }
            return joined;
        }
    }

    private static void requireWritable(Path file) {
        Path existing = file;
        while (!Files.exists(existing) && existing.getParent() != null) {
            existing = existing.getParent();
        }
        boolean isFile = existing.equals(file);
        String problem = isFile == Files.isDirectory(existing)
                ? (isFile ? " is a directory" : " is not a directory")
                : Files.isWritable(existing) ? null : " is read-only";
        if (problem != null) {
            throw new VerbsException(Errno.EIO, "the timeline " + file + " cannot be written: " + existing + problem);
        }
    }

    private void writeAtExit(boolean wanted) {
        try {
            if (wanted) {
                Runtime.getRuntime().addShutdownHook(atExit);
            } else {
                Runtime.getRuntime().removeShutdownHook(atExit);
            }
        } catch (IllegalStateException e) {
            // The program is exiting already, and closes its devices in a hook of its own.
        }
    }

    public Recording recording() {
        return recording;
    }

    /** A device has closed. */
    public void leave() {
        int remaining;
        synchronized (OPEN) {
            remaining = --devices;
            if (remaining == 0) {
                OPEN.remove(key);
                writeAtExit(false);
            }
        }
        if (remaining <= MOST_DEVICES_STILL_OPEN) {
            write();
        }
    }

    private synchronized void write() {
        try {
            recording.write(key.file);
        } catch (VerbsException e) {
            Log.warnOf("timeline", e.explanation());
        }
    }
}
