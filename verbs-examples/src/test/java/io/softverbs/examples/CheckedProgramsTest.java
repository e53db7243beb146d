package io.softverbs.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Access;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.Verbs;
import io.softverbs.examples.testing.Run;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The system properties reach every device of a JVM, so the programs run in one of their own. */
class CheckedProgramsTest {
    private static final long PLANTED_BUG = 987_654_321;

    @Test
    @Timeout(value = 3, unit = TimeUnit.MINUTES)
    void noProgramGetsAReportFromTheBufferChecker() {
        try (Run run = Run.spawn(EveryProgram.class, "")) {
            Run.assertContains(run.expectSuccess(), "example atomics", "example windows", "rping");
            List<String> reports = run.err()
                    .lines()
                    .filter(line -> line.contains("buffer checker"))
                    .toList();
            assertEquals(1, reports.size(), run::toString);
            Run.assertContains(reports.get(0), "receive " + PLANTED_BUG);
        }
    }

    /** Runs every example and every command that moves data, then one bug, which shows that reports would be seen. */
    static final class EveryProgram {
        private EveryProgram() {}

        public static void main(String[] arguments) {
            System.setProperty("softverbs.check", "strict");
            List<String> programs = new ArrayList<>();
            Run.output("example").lines().forEach(line -> programs.add("example " + line.split(" ", -1)[0]));
            for (String type : List.of("rc", "uc", "ud", "srq", "xrc")) {
                programs.add(type + "-pingpong -n 10");
            }
            programs.addAll(List.of("rc-pingpong -n 10 -c -e", "rping -C 3 -V"));
            for (String test :
                    List.of("send-lat", "write-lat", "read-lat", "atomic-lat", "send-bw", "write-bw", "read-bw")) {
                programs.add("perf " + test + " -n 20 --warmup 0 -I 0");
            }
            programs.forEach(program -> run(program + " --pair -d loop"));
            System.setProperty("softverbs.latedma", "true");
            programs.forEach(program -> run(program + " --pair -d loop"));
            System.setProperty("softverbs.latedma", "false");
            programs.remove("example multicast");
            programs.forEach(program -> run(program + " --pair -d roce:127.0.0.1:0"));
            run("rc-pingpong -n 10 --pair -d iwarp:127.0.0.1");
            run("rping -C 3 -V --pair -d iwarp:127.0.0.1");
            plantBug();
        }

        private static void run(String program) {
            System.out.println(program);
            System.err.println(program);
            Run.output(program);
        }

        private static void plantBug() {
            try (Device device = Verbs.open("loop")) {
                ProtectionDomain pd = device.allocateProtectionDomain();
                QueuePair qp = pd.createQueuePair(QueuePairConfig.datagram(device.createCompletionQueue(4)));
                qp.activate();
                MemoryRegion inbox = pd.register(ByteBuffer.allocate(8), Access.LOCAL_WRITE);
                qp.postReceive(new ReceiveRequest().id(PLANTED_BUG).sge(inbox, 0, 8));
                inbox.close();
                qp.postReceive(new ReceiveRequest());
            }
        }
    }
}
