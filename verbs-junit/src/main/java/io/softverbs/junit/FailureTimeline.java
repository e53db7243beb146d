package io.softverbs.junit;

import io.softverbs.api.VerbsException;
import io.softverbs.provider.Timeline;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Writes the timeline of a test that has failed. */
final class FailureTimeline {
    private static final int MAX_FRAMES = 6;
    private static final int MAX_NAME = 180;

    private FailureTimeline() {}

    static boolean isWanted() {
        return !System.getProperty("softverbs.timeline", "true").strip().equalsIgnoreCase("false");
    }

    /** Returns a line that names the file, or says why there is none. */
    static String write(Timeline timeline, ExtensionContext test, Throwable failure) {
        if (!timeline.isRecording()) {
            return "";
        }
        // The message comes first, and without the words on how to repeat the test, since the page has one line for it.
        String message = String.valueOf(failure.getMessage()).replaceFirst("^\\[[^]]* repeat with [^]]*] ", "");
        timeline.markFailure(message + "\n\n" + failure.getClass().getSimpleName()
                + Arrays.stream(failure.getStackTrace())
                        .filter(frame -> !frame.getClassName().startsWith("org.junit."))
                        .limit(MAX_FRAMES)
                        .map(frame -> "\n  at " + frame.getFileName() + ":" + frame.getLineNumber() + ", in "
                                + frame.getMethodName())
                        .collect(Collectors.joining()));
        // The display name holds the transport and the seed.
        String name = (test.getRequiredTestClass().getName() + "."
                        + test.getRequiredTestMethod().getName() + "-" + test.getDisplayName())
                .replaceAll("[^\\w.-]+", "-");
        Path file = Path.of("target", "softverbs", name.substring(Math.max(0, name.length() - MAX_NAME)) + ".html");
        try {
            timeline.write(file);
            return "timeline: " + file.toAbsolutePath() + "\n";
        } catch (VerbsException e) {
            return e.explanation() + "\n";
        }
    }
}
