package io.softverbs.provider.engine;

/** How explanations show the names that an application gives its objects. */
public final class Names {
    private Names() {}

    /** Returns what follows an object's kind or number: its name in quotes, or nothing if it has none. */
    public static String suffix(String name) {
        return name.isEmpty() ? "" : " \"" + name + "\"";
    }

    /** Completes "... is in", for an object of the wrong protection domain. */
    public static String otherDomain(int actual, int needed) {
        return "another protection domain (PD " + actual + ", not PD " + needed + ")";
    }
}
