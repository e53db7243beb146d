package io.softverbs.junit;

import io.softverbs.api.Device;
import io.softverbs.provider.Ordering;
import io.softverbs.provider.sim.Simulation;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a test method on emulated devices, once for each transport. Use it in place of {@code @Test}.
 *
 * <p>The method, and the {@code @BeforeEach} and {@code @AfterEach} methods around it, can take parameters of these
 * types: {@link Device} (a new one for each parameter; they reach each other), {@link ConnectedPair}, {@link Testbed},
 * {@link Transport}, and on the simulated transports {@link Simulation}. Everything is closed afterwards. Tests share
 * nothing, so they can run in parallel.
 *
 * <p>The system property or JUnit configuration parameter {@code softverbs.test.device} gives a device spec, such as
 * {@code ibv:mlx5_0}, to run on instead. A test that is only for other transports is then skipped, and so, on a real
 * adapter, is one that needs the emulator's options or faults.
 *
 * <p>Threads that the method has spawned in the simulation are run to their end after it. The message of a failure says
 * how to repeat it.
 *
 * <p>A failure or timeout carries, as a suppressed exception, the state of the queues, the counters, the last packets
 * and the seed.
 */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Documented
@TestTemplate
@ExtendWith(VerbsExtension.class)
@SuppressWarnings("exports") // JUnit alone creates the extension
public @interface VerbsTest {
    /** The transports to run on; by default all. */
    Transport[] value() default {};

    /** The options of each device, as in a spec: {@code "mtu=256&profile=rxe"}. A {@code pcap} records the first. */
    String options() default "";

    /** Whether a finding of the buffer checker fails the test. */
    boolean check() default true;

    /** Whether the devices move data as late as they may, so that reading a buffer too early fails every time. */
    boolean lateDma() default false;

    /** When the devices of the simulated transports move bytes. The other transports have only STRONG, and use that. */
    Ordering ordering() default Ordering.STRONG;

    /** Whether the test fails if an object that it created is still open after its {@code @AfterEach} methods. */
    boolean failOnLeak() default false;

    /**
     * How many times to run on each transport, with the seeds from 1 onwards. The JUnit configuration parameter or
     * system property {@code softverbs.seed} makes it one run with that seed.
     */
    int seeds() default 1;
}
