package io.softverbs.provider.engine;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.testing.ChildJvm;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The application fills the heap while its devices are at work. They go on, or say that they are dead and flush. */
class HeapSpikeStressIT {

    @SuppressWarnings("UnusedVariable") // it keeps the heap full
    private static volatile Object hoard;

    @ParameterizedTest
    @EnumSource(names = {"LOOP", "ROCE", "IWARP"})
    void everyRequestStillCompletes(TransportKind kind) throws Exception {
        try (ChildJvm child =
                new ChildJvm(entry -> true, List.of("-Xmx32m", "-XX:+UseSerialGC"), getClass(), kind.name())) {
            List<String> lines = child.remainingLines();
            assertTrue(lines.contains("went on") || lines.contains("said that it is dead"), lines::toString);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Rig rig = new Rig(TransportKind.valueOf(arguments[0]));
        int requests = 16_000;
        Pair pair = rig.pair(QueuePairType.RC, config -> config.maxSendRequests(requests));
        End a = pair.a();
        // An observer allocates for each packet, as Netty does on some transports.
        pair.b().soft().onPacket(packet -> {});
        for (int id = 0; id < requests; id++) {
            a.post(a.read(id, pair.b().memory, End.MEMORY_BYTES));
        }
        for (int spike = 0; spike < 3; spike++) {
            fillTheHeap();
            Thread.sleep(50);
        }

        boolean succeeded = true;
        for (int id = 0; id < requests; id++) {
            succeeded &= Expect.nextCompletion(a.sends).status() == CompletionStatus.SUCCESS;
        }
        if (succeeded) {
            System.out.println("went on");
        } else if (isDead(a) || isDead(pair.b())) {
            System.out.println("said that it is dead");
        }
        System.exit(0);
    }

    private static boolean isDead(End end) throws InterruptedException {
        AsyncEvent event = end.device.awaitEvent(Duration.ofSeconds(1));
        return event != null && event.type() == AsyncEvent.Type.DEVICE_FATAL && end.qp.state() == QueuePairState.ERR;
    }

    private static void fillTheHeap() throws InterruptedException {
        for (int bytes = 4000; bytes >= 0; bytes -= 4000) {
            try {
                while (true) {
                    hoard = new Object[] {hoard, new byte[bytes]};
                }
            } catch (OutOfMemoryError expected) {
                // Smaller objects may still fit.
            }
        }
        Thread.sleep(200);
        hoard = null;
    }
}
