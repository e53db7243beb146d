package io.softverbs.provider;

import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.softverbs.api.Errno;
import io.softverbs.api.Verbs;
import io.softverbs.api.spi.VerbsProvider;
import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How {@link Verbs} finds its providers. */
class ProviderLoadingTest {
    @Test
    void withoutTheProviderForAdaptersTheRefusalSaysWhatIsMissing() {
        assertEquals(List.of("loop"), Verbs.devices());
        String missing = Runtime.version().feature() < 22 ? "needs JDK 22 or later" : "add io.softverbs:verbs-ibverbs";
        assertRefused(Errno.ENODEV, () -> Verbs.open("ibv:mlx5_0"), "ibv:mlx5_0", missing, "verbs-ibverbs");
    }

    @Test
    void providersThatFailToLoadLeaveTheOthersWorking(@TempDir Path directory) throws Exception {
        Path services = Files.createDirectories(directory.resolve("META-INF/services"));
        Files.writeString(services.resolve(VerbsProvider.class.getName()), "Absent\nTooNew\n");
        // The magic number, and a version that no JDK has.
        Files.write(directory.resolve("TooNew.class"), HexFormat.of().parseHex("cafebabe000000ff0001"));
        List<URL> path = new ArrayList<>(List.of(directory.toUri().toURL()));
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            path.add(Path.of(entry).toUri().toURL());
        }
        try (URLClassLoader loader =
                new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            Method open = loader.loadClass(Verbs.class.getName()).getMethod("open", String.class);
            try (AutoCloseable device = (AutoCloseable) open.invoke(null, "loop")) {
                assertSays(device.toString(), "loop");
            }
            Throwable refusal = assertThrows(InvocationTargetException.class, () -> open.invoke(null, "other"));
            assertSays(refusal.getCause().getMessage(), "ENODEV", "Absent", "UnsupportedClassVersionError");
        }
    }
}
