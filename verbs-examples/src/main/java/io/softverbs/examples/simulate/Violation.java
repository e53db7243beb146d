package io.softverbs.examples.simulate;

import java.util.Arrays;
import java.util.stream.Collectors;

/** The devices did something that the model does not allow. */
final class Violation extends RuntimeException {
    private static final long serialVersionUID = 1;

    Violation(String message) {
        super(message);
    }

    /** Throws unless the claim holds. The parts of the complaint are joined only then. */
    static void require(boolean holds, Object... complaint) {
        if (!holds) {
            throw new Violation(Arrays.stream(complaint).map(String::valueOf).collect(Collectors.joining()));
        }
    }
}
