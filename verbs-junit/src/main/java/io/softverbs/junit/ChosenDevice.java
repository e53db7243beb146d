package io.softverbs.junit;

import io.softverbs.api.Device;
import io.softverbs.api.TransportType;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.SoftDevice;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * The device that {@code softverbs.test.device} makes all tests run on.
 *
 * @param transport what a test is told that it runs on; an InfiniBand adapter counts as ROCE
 */
record ChosenDevice(String spec, Transport transport, boolean emulated) {
    private static final String PROPERTY = "softverbs.test.device";

    /** Returns the chosen device, which is opened once to see what it is, or null if none was chosen. */
    static @Nullable ChosenDevice of(ExtensionContext context) {
        String spec = context.getConfigurationParameter(PROPERTY).orElse("").strip();
        if (spec.isEmpty()) {
            return null;
        }
        return context.getRoot()
                .getStore(ExtensionContext.Namespace.create(ChosenDevice.class))
                .getOrComputeIfAbsent(spec, ChosenDevice::examine, ChosenDevice.class);
    }

    private static ChosenDevice examine(String spec) {
        try (Device device = Verbs.open(spec)) {
            Transport transport = device.transport() == TransportType.IWARP
                    ? Transport.IWARP
                    : device.name().startsWith("loop") ? Transport.LOOP : Transport.ROCE;
            return new ChosenDevice(
                    spec, transport, device.extension(SoftDevice.class).isPresent());
        } catch (VerbsException e) {
            throw new ExtensionConfigurationException(PROPERTY + " is '" + spec + "': " + e.explanation(), e);
        }
    }

    /** Returns whether a test for that transport can run here. LOOP and ROCE are the same protocol. */
    boolean standsFor(Transport named) {
        return !named.isSimulated() && named.isIwarp() == transport.isIwarp();
    }
}
