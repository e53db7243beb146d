package io.softverbs.provider.tap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Users' code runs in the middle of sending and receiving, and may throw what its signature does not declare. */
class ThrowingObserverTest {
    private final List<Throwable> throwables = List.of(
            new NoClassDefFoundError("first"),
            new IOException("second"),
            new StackOverflowError("third"),
            new Throwable("fourth"));
    private final AtomicInteger calls = new AtomicInteger();

    /** Throws as Kotlin does, whether or not the exception is checked. */
    @SuppressWarnings("unchecked")
    private <T extends Throwable> boolean raise(Throwable thrown) throws T {
        calls.incrementAndGet();
        throw (T) thrown;
    }

    @OnEachTransport
    void anObserverIsRemovedWithAWarning(Rig rig) {
        for (SoftDevice device : List.of(SoftDevice.of(rig.first()), SoftDevice.of(rig.second()))) {
            throwables.forEach(thrown -> device.onPacket(packet -> raise(thrown)));
        }
        assertEachThrewOnceAndTrafficGoesOn(rig.pair());
    }

    @OnInfiniBand
    void aFilterIsRemovedWithAWarning(Rig rig) {
        for (SoftDevice device : List.of(SoftDevice.of(rig.first()), SoftDevice.of(rig.second()))) {
            throwables.forEach(thrown -> device.inject(Fault.drop(packet -> raise(thrown))));
        }
        assertEachThrewOnceAndTrafficGoesOn(rig.pair());
    }

    private void assertEachThrewOnceAndTrafficGoesOn(Pair pair) {
        assertCarries(pair);
        assertEquals(2 * throwables.size(), calls.get());
        for (End end : List.of(pair.a(), pair.b())) {
            Expect.assertSays(String.join("\n", end.soft().warnings()), throwables.toArray());
        }
    }

    private static void assertCarries(Pair pair) {
        byte[] data = pair.b().fill(0, 10_000);
        pair.a().run(pair.a().read(1, pair.b().memory, data.length));
        Expect.assertHolds(pair.a().memory, 0, data);
    }

    @OnSimulation
    void aSimulationGoesOnAndThrowsItAgainLater(Rig rig) {
        Pair pair = rig.pair();
        for (Throwable thrown : throwables) {
            rig.simulation().capture(new OutputStream() {
                private int writes;

                @Override
                public void write(byte[] bytes) {
                    if (writes++ > 0) {
                        raise(thrown);
                    }
                }

                @Override
                public void write(int value) {}
            });
            pair.a().post(pair.a().read(1, pair.b().memory, 10_000));
            pair.a().sent(1);
            Throwable again =
                    assertThrows(Throwable.class, () -> rig.simulation().advance(Duration.ZERO));
            assertSame(thrown, thrown instanceof Error ? again : again.getCause());
        }
        assertEquals(throwables.size(), calls.get());
    }
}
