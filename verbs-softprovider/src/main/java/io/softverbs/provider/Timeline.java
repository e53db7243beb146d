package io.softverbs.provider;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.nio.file.Path;

/**
 * The record of a run, which can be written as one HTML page. It keeps the newest 100,000 events. Any thread may use it,
 * also after its devices have closed.
 */
public interface Timeline {
    /** The timeline of what does not record. It ignores marks. */
    Timeline OFF = new Timeline() {
        @Override
        public void mark(String text) {}

        @Override
        public void markFailure(String text) {}

        @Override
        public void write(Path file) {
            throw new VerbsException(
                    Errno.EINVAL, "nothing was recorded for " + file + "; open the device with the option timeline");
        }

        @Override
        public boolean isRecording() {
            return false;
        }
    };

    /** Returns the timeline that a device records in, with marks going to the device's lane, or else {@link #OFF}. */
    static Timeline of(Device device) {
        return device.extension(Timeline.class).orElse(OFF);
    }

    /** Adds a line of the program's own, such as "became leader". */
    void mark(String text);

    /** Adds what made the run fail. The page shows it at the top. */
    void markFailure(String text);

    /**
     * Writes the page of all that is recorded so far, and creates its directory if need be.
     *
     * @throws VerbsException EIO if the file cannot be written, and EINVAL for {@link #OFF}
     */
    void write(Path file);

    /** Returns whether marks are kept, so that a program can save itself the making of their text. */
    default boolean isRecording() {
        return true;
    }
}
