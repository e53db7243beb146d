package io.softverbs.provider.testing;

import io.softverbs.api.Device;
import io.softverbs.api.TransportType;
import io.softverbs.api.Verbs;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/**
 * The real adapter that each {@link Rig} opens in place of an emulated device, if the system property
 * {@code softverbs.adapter} names one. A test that needs what the adapter lacks is aborted, and so does not apply.
 */
public final class Adapter implements TestExecutionExceptionHandler, AfterTestExecutionCallback {
    /** The system property. */
    public static final String PROPERTY = "softverbs.adapter";

    private static final String SPEC = System.getProperty(PROPERTY);
    private static final Pattern LACKING = Pattern.compile("needs the capability (\\w+), which ibv:");
    private static final Set<String> DEPARTURES = new TreeSet<>();
    private static TransportKind twin;

    /** The failure of a test in which all held but the checks that its message names. */
    public static final class Departed extends AssertionError {
        private static final long serialVersionUID = 1;

        private Departed(String checks) {
            super(checks);
        }
    }

    public static boolean isInUse() {
        return SPEC != null;
    }

    static Device open() {
        return Verbs.open(SPEC);
    }

    /** Returns the emulated transport whose tests the adapter runs. */
    public static synchronized TransportKind twin() {
        if (twin == null) {
            try (Device device = open()) {
                twin = device.transport() == TransportType.IWARP ? TransportKind.IWARP : TransportKind.ROCE;
            }
        }
        return twin;
    }

    /** Ends a test on an adapter, because what follows needs something that only the emulator has. */
    public static void lacks(String what) {
        Assumptions.assumeFalse(isInUse(), what);
    }

    /**
     * Runs a check that many tests share. If an adapter fails it, the test goes on, so that its other checks are still
     * made, and fails at its end with this name.
     */
    public static void check(String name, Runnable check) {
        try {
            check.run();
        } catch (AssertionError e) {
            if (!isInUse()) {
                throw e;
            }
            DEPARTURES.add(name);
        }
    }

    @Override
    public void afterTestExecution(ExtensionContext context) {
        String departures = String.join(" ", DEPARTURES);
        DEPARTURES.clear();
        if (!departures.isEmpty() && context.getExecutionException().isEmpty()) {
            throw new Departed(departures);
        }
    }

    /** Returns zeroed memory for a test to which the kind is incidental: on the heap, unless an adapter is in use. */
    public static ByteBuffer buffer(int length) {
        return isInUse() ? ByteBuffer.allocateDirect(length) : ByteBuffer.allocate(length);
    }

    /** As {@link #buffer(int)}, for registering at a chosen address, whose place in its page an adapter must keep. */
    public static ByteBuffer bufferFor(long address, int length) {
        int page = 4096;
        return isInUse()
                ? ByteBuffer.allocateDirect(3 * page + length)
                        .alignedSlice(page)
                        .slice((int) (address & page - 1), length)
                : buffer(length);
    }

    /** As {@link #buffer(int)}, with a copy of these bytes. */
    public static ByteBuffer buffer(byte[] bytes) {
        return buffer(bytes.length).put(0, bytes);
    }

    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
        for (Throwable cause = thrown; cause != null && isInUse(); cause = cause.getCause()) {
            Matcher capability = LACKING.matcher(String.valueOf(cause.getMessage()));
            if (capability.find()) {
                lacks("the capability " + capability.group(1));
            }
            if (String.valueOf(cause.getMessage()).endsWith("is not an emulated device")) {
                lacks("a fault or a report of SoftDevice");
            }
        }
        throw thrown;
    }
}
