package io.softverbs.examples.example;

import io.softverbs.provider.sim.Simulation;
import java.io.PrintWriter;
import java.io.Writer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The examples that use one thread count on nothing that an adapter does not promise. */
class WeakOrderingTest {
    @ParameterizedTest
    @ValueSource(strings = {"inline", "immediate", "atomics", "read-write", "windows", "errors", "dc", "lso"})
    void theExamplePasses(String name) throws Exception {
        for (int seed = 1; seed <= 20; seed++) {
            try (Simulation sim = new Simulation(seed)) {
                PrintWriter out = new PrintWriter(Writer.nullWriter());
                ExampleCommand.find(name).run(new ExampleDevices(index -> sim.open("roce?ordering=relaxed"), out));
            }
        }
    }
}
