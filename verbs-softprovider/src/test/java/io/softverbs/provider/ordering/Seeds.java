package io.softverbs.provider.ordering;

/** Searches the seeds from 1 on. */
final class Seeds {
    interface Trial {
        boolean shows(long seed) throws Exception;
    }

    private Seeds() {}

    /** Returns the first seed with which the trial shows what it looks for, or 0 if none of that many does. */
    static int first(int seeds, Trial trial) throws Exception {
        for (int seed = 1; seed <= seeds; seed++) {
            if (trial.shows(seed)) {
                return seed;
            }
        }
        return 0;
    }
}
