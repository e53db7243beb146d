package io.softverbs.disni.internal;

/** Stands in for DiSNI's {@code NativeAffinity}. Java cannot pin a thread, so threads run on any processor. */
public final class NoAffinity {
    private NoAffinity() {}

    public static void setAffinity(long ignoredMask) {}

    /** Returns the mask of all processors. */
    public static long getAffinity() {
        return -1L >>> Long.SIZE - Math.min(Long.SIZE, Runtime.getRuntime().availableProcessors());
    }
}
