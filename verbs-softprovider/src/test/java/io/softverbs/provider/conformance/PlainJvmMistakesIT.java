package io.softverbs.provider.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.provider.testing.ChildJvm;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.RigProvider;
import io.softverbs.provider.testing.TransportKind;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The mistakes have the same outcomes in a JVM that has no flags and no native library on its class path. */
class PlainJvmMistakesIT {
    @Test
    void everyMistakeIsExplainedTheSameWay() throws IOException {
        try (ChildJvm jvm = new ChildJvm(
                entry -> !entry.contains("epoll") && !entry.contains("unix-common"), List.of(), Program.class)) {
            List<String> lines = jvm.remainingLines();
            assertEquals("16 mistakes passed", lines.get(lines.size() - 1), String.join("\n", lines));
        }
    }

    static final class Program {
        public static void main(String[] arguments) throws ReflectiveOperationException {
            Set<String> passed = new HashSet<>();
            for (Method test : CoverageTest.testsWithRows()) {
                List<String> mistakes = Stream.of(test.getAnnotation(Row.class).value())
                        .filter(row -> row.startsWith("MISTAKE"))
                        .toList();
                for (TransportKind kind :
                        mistakes.isEmpty() ? List.<TransportKind>of() : RigProvider.transportsOf(test)) {
                    run(test, kind);
                    passed.addAll(mistakes);
                }
            }
            System.out.println(passed.size() + " mistakes passed");
        }

        private static void run(Method test, TransportKind kind) throws ReflectiveOperationException {
            Object instance = test.getDeclaringClass().getDeclaredConstructor().newInstance();
            try (Rig rig = new Rig(kind)) {
                test.invoke(instance, rig);
            }
            for (Method method : test.getDeclaringClass().getDeclaredMethods()) {
                if (method.isAnnotationPresent(AfterEach.class)) {
                    method.invoke(instance);
                }
            }
        }
    }
}
