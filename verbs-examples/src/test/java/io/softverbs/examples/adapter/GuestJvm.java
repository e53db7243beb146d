package io.softverbs.examples.adapter;

import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs Java inside a Linux guest, where it has a real adapter. The processor is emulated, so a JVM takes seconds to start. */
record GuestJvm(LinuxPeer linux, String spec) {
    static final Duration PATIENCE = Duration.ofMinutes(12);
    private static final Path TARGET = Path.of("target").toAbsolutePath();

    static GuestJvm on(String stack) {
        return new GuestJvm(stack.equals("rxe") ? LinuxPeer.rxe() : LinuxPeer.siw(), "ibv:" + stack + "0");
    }

    /** Starts a command of the launcher's jar on the guest's adapter. */
    Run softverbs(String arguments) {
        return start("-jar " + TARGET.resolve("softverbs.jar") + " " + arguments + " -d " + spec);
    }

    /** Starts a main class of this module's tests or of the emulator's. */
    Run java(String main, String arguments) {
        // Each entry costs a look-up for each class, and files are slow in the guest.
        String libraries = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> entry.matches(".*(junit|opentest4j|apiguardian)[^/]*(\\.jar|/target/classes)"))
                .collect(Collectors.joining(":"));
        String classPath = String.join(
                ":",
                TARGET.resolve("softverbs.jar").toString(),
                libraries,
                TARGET.resolve("../../verbs-softprovider/target/test-classes").toString(),
                TARGET.resolve("test-classes").toString());
        return start("-ea --enable-native-access=ALL-UNNAMED -cp " + classPath + " " + main + " " + arguments);
    }

    private Run start(String arguments) {
        return linux.guest(
                "cd " + TARGET.getParent() + " && " + Path.of(System.getProperty("java.home"), "bin", "java")
                        + " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx256m -Djava.io.tmpdir=/run "
                        + arguments,
                PATIENCE);
    }
}
