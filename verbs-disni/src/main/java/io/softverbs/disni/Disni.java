package io.softverbs.disni;

import io.softverbs.api.Device;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes DiSNI 2.1 run on the verbs API in place of its native library. Call {@link #install()} before any use of
 * DiSNI, or start the program with {@code -javaagent:softverbs-disni-agent.jar}.
 */
public final class Disni {
    private Disni() {}

    /**
     * Switches DiSNI over. Each bind or connect then uses the device that the system property {@code softverbs.device}
     * names. Without it that is iWARP on the address that the program binds or connects from; {@code iwarp} or
     * {@code roce} with no address, but with any options, picks its address in the same way. Calling it again is
     * harmless.
     *
     * @throws IllegalStateException if DiSNI is missing, or has already loaded a class that needs its native library
     */
    public static void install() {
        switchTo(null);
    }

    /**
     * As {@link #install()}, but binds and connects from now on use this device. The adapter takes and logs its
     * asynchronous events. The caller closes it.
     */
    public static void install(Device device) {
        switchTo(Objects.requireNonNull(device, "device"));
    }

    /** The entry point of the Java agent, which calls {@link #install()}. */
    public static void premain(@Nullable String ignoredArguments) {
        install();
    }

    private static void switchTo(@Nullable Device device) {
        try {
            Hooks.install().devices.use(device);
        } catch (NoClassDefFoundError e) {
            throw new IllegalStateException("DiSNI 2.1 (com.ibm.disni:disni) must be on the class path", e);
        }
    }
}
