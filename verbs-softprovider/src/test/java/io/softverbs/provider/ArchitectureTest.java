package io.softverbs.provider;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.net.DatagramSocket;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds what docs/architecture.md says about the packages. */
class ArchitectureTest {
    private static final String ROOT = "io.softverbs.provider.";

    /** A package may use those of an earlier layer. The first is the root package, which holds the options. */
    private static final List<List<String>> LAYERS = List.of(
            List.of(""),
            List.of("engine"),
            List.of("link"),
            List.of("ring"),
            List.of("memory", "lso"),
            List.of("hca"),
            List.of("roce", "iwarp", "check"),
            List.of("driver"),
            List.of("cm", "tap"),
            List.of("netty", "timeline"),
            List.of("assembly"),
            List.of("sim"));

    private static final String[] PROTOCOLS = Stream.of("link", "ring", "memory", "lso", "hca", "roce", "iwarp", "cm")
            .map(name -> ROOT + name)
            .toArray(String[]::new);

    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("io.softverbs.provider", "io.softverbs.api");

    private static int layerOf(JavaClass type) {
        String name = type.getPackageName().replaceFirst("^io\\.softverbs\\.provider\\.?", "");
        return IntStream.range(0, LAYERS.size())
                .filter(layer -> LAYERS.get(layer).contains(name))
                .findFirst()
                .orElseThrow(() -> new AssertionError(name + " is in no layer"));
    }

    @Test
    void dependenciesPointOneWay() {
        List<String> upward = new ArrayList<>();
        int crossings = 0;
        for (JavaClass type : CLASSES) {
            for (var dependency : type.getDirectDependenciesFromSelf()) {
                JavaClass target = dependency.getTargetClass();
                if (type.getName().startsWith(ROOT)
                        && target.getName().startsWith(ROOT)
                        && !target.getPackageName().equals(type.getPackageName())) {
                    crossings++;
                    if (layerOf(target) >= layerOf(type)) {
                        upward.add(dependency.getDescription());
                    }
                }
            }
        }
        assertNotEquals(0, crossings);
        assertEquals(List.of(), upward);
    }

    @Test
    void onlyOnePackageKnowsNetty() {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + "netty")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.netty..")
                .check(CLASSES);
    }

    @Test
    void theProtocolsHaveNoSocketThreadOrClock() {
        noClasses()
                .that()
                .resideInAnyPackage(PROTOCOLS)
                .should()
                .dependOnClassesThat()
                .resideInAPackage("java.nio.channels..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(Socket.class, ServerSocket.class, DatagramSocket.class)
                .orShould()
                .callMethod(Thread.class, "start")
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(CLASSES);
    }

    @Test
    void theApiKnowsOnlyTheJdk() {
        noClasses()
                .that()
                .resideInAPackage("io.softverbs.api..")
                .should()
                .dependOnClassesThat()
                .resideOutsideOfPackages("io.softverbs.api..", "java..", "org.jspecify..")
                .check(CLASSES);
    }

    @Test
    void nothingNeedsAJvmFlag() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("sun..", "jdk.internal..")
                .check(CLASSES);
    }
}
