package io.softverbs.examples.adapter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.TransportType;
import io.softverbs.junit.Completions;
import io.softverbs.junit.ConnectedPair;
import io.softverbs.junit.Transport;
import io.softverbs.junit.VerbsTest;
import io.softverbs.provider.SoftDevice;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs a team's tests with {@code softverbs.test.device} set to its argument, and prints how they ended. */
public final class ChosenDeviceRun {
    private ChosenDeviceRun() {}

    static final class Subjects {
        @VerbsTest(failOnLeak = true)
        void passes(ConnectedPair pair) {
            pair.a().memory().putLong(0, 42);
            pair.b().queuePair().postReceive(new ReceiveRequest().sge(pair.b().memory(), 0, 8));
            pair.a().queuePair().postSend(new SendRequest().send().sge(pair.a().memory(), 0, 8));
            Completions.assertSuccess(pair.b().receiveCq(), 0);
            assertEquals(42, pair.b().memory().getLong(0));
        }

        @VerbsTest
        void fails(Device device) {
            assertEquals("another", device.name());
        }

        @VerbsTest
        void needsAFault(Device device) {
            SoftDevice.of(device).kill();
        }

        @VerbsTest(options = "loss=0.1")
        void needsAnOption(Device device) {
            assertEquals(TransportType.INFINIBAND, device.transport());
        }

        @VerbsTest(Transport.SIMULATED_ROCE)
        void needsASimulation(Transport transport) {
            assertTrue(transport.isSimulated());
        }
    }

    public static void main(String[] arguments) {
        System.setProperty("softverbs.test.device", arguments[0]);
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectClass(Subjects.class))
                                .build(),
                        listener);
        TestExecutionSummary summary = listener.getSummary();
        System.out.println(summary.getTestsSucceededCount() + " passed, " + summary.getTestsFailedCount() + " failed, "
                + summary.getTestsAbortedCount() + " aborted, "
                + (summary.getTestsSkippedCount() + summary.getContainersSkippedCount()) + " skipped");
        summary.getFailures().forEach(failure -> failure.getException().printStackTrace(System.out));
    }
}
