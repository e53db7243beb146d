package io.softverbs.provider;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.provider.testing.ChildJvm;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Loading Netty or SLF4J would take longer than all the rest of opening a loopback device. */
class StartUpTest {
    @Test
    void loopLoadsNeitherNettyNorSlf4j() throws IOException {
        try (ChildJvm jvm = new ChildJvm(entry -> true, List.of("-verbose:class"), Program.class)) {
            List<String> lines = jvm.remainingLines();
            assertTrue(lines.contains("the write arrived"));
            assertTrue(lines.stream().anyMatch(line -> line.contains(" io.softverbs.provider.roce.Responder ")));
            assertEquals(
                    List.of(),
                    lines.stream()
                            .filter(line -> line.contains(" io.netty.") || line.contains(" org.slf4j."))
                            .toList());
        }
    }

    static final class Program {
        public static void main(String[] arguments) {
            try (Rig rig = new Rig(TransportKind.LOOP)) {
                Pair pair = rig.pair();
                End a = pair.a();
                a.run(a.write(1, pair.b().memory, 8));
                System.out.println("the write arrived");
            }
        }
    }
}
