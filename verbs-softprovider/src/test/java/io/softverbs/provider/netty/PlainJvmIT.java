package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.testing.ChildJvm;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A user with no JVM flag and no native library gets working sockets and no warning. */
class PlainJvmIT {
    @Test
    void withoutEpollNioServesSilentlyAndAskingForEpollSaysWhatToAdd() throws IOException {
        try (ChildJvm jvm = new ChildJvm(
                entry -> !entry.contains("epoll") && !entry.contains("unix-common"), List.of(), Program.class)) {
            List<String> lines = jvm.remainingLines();

            assertEquals(2, lines.size(), lines.toString());
            assertEquals("delivered", lines.get(0));
            Expect.assertSays(lines.get(1), Errno.ENODEV, "netty-transport-native-epoll", "io=nio");
        }
    }

    @Test
    void withoutTheNativeLibraryNioServesToo() throws IOException {
        try (ChildJvm jvm = new ChildJvm(
                entry -> !entry.contains("native-epoll"),
                List.of("--enable-native-access=ALL-UNNAMED"),
                Program.class)) {
            List<String> lines = jvm.remainingLines();

            assertEquals("delivered", lines.get(0), lines.toString());
            Expect.assertSays(lines.get(1), Errno.ENODEV, "netty-transport-native-epoll");
        }
    }

    static final class Program {
        public static void main(String[] arguments) {
            try (Rig rig = new Rig(TransportKind.ROCE)) {
                Pair pair = rig.pair();
                pair.a().run(pair.a().write(1, pair.b().memory, 10_000));
                System.out.println("delivered");
            }
            try (Device device = Verbs.open("roce:127.0.0.1:0?io=epoll")) {
                System.out.println(device.name());
            } catch (VerbsException e) {
                System.out.println(e.getMessage());
            }
        }
    }
}
