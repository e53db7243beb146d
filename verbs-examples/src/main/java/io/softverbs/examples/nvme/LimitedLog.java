package io.softverbs.examples.nvme;

import java.util.function.Consumer;

/** A log whose lines a host can cause. It takes a burst, and then only a few lines for each tick of the target. */
final class LimitedLog implements Consumer<String> {
    /** Enough for every queue to connect and to close at once. */
    static final int BURST = 2 * NvmeTarget.MAX_QUEUES;

    private static final int LINES_PER_TICK = 2;

    private final Consumer<String> output;
    private int allowed = BURST;
    private long leftOut;

    LimitedLog(Consumer<String> output) {
        this.output = output;
    }

    @Override
    public void accept(String line) {
        if (allowed > 0) {
            allowed--;
            output.accept(line);
        } else {
            leftOut++;
        }
    }

    void tick() {
        allowed = Math.min(BURST, allowed + LINES_PER_TICK);
        if (leftOut > 0) {
            accept("too much to log; lines left out: " + leftOut);
            leftOut = 0;
        }
    }
}
