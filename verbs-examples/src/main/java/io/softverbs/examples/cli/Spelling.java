package io.softverbs.examples.cli;

import java.util.Locale;

/** Lets the names of commands, tests, examples and long flags be typed as Linux's tools spell them. */
public final class Spelling {
    private Spelling() {}

    /** Returns the form in which names are compared, so that {@code ib_write_bw} is {@code write-bw}. */
    public static String plain(String name) {
        return name.strip().toLowerCase(Locale.ROOT).replace('_', '-').replaceFirst("^ibv?-", "");
    }
}
