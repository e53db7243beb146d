package io.softverbs.provider.engine;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;

/** Refuses the bad arguments of a verb. */
public final class Checks {
    private Checks() {}

    /** Returns an EINVAL to throw. */
    public static VerbsException invalid(String explanation) {
        return new VerbsException(Errno.EINVAL, explanation);
    }

    /** Throws EINVAL unless a value lies within its limits, which are both allowed. */
    public static void range(String name, long value, long least, long most) {
        if (value < least || value > most) {
            throw invalid(
                    name + " is " + value + "; it must be " + (least == most ? "" : "from " + least + " to ") + most);
        }
    }
}
