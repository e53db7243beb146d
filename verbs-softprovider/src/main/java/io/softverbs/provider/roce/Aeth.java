package io.softverbs.provider.roce;

/** The syndromes of an acknowledgement. */
public final class Aeth {
    /** An ACK that grants no credits, which turns credit control off. */
    public static final int ACK = 0x1F;

    /** An RNR NAK, plus the code of its timer. */
    public static final int RNR = 0x20;

    public static final int SEQUENCE_ERROR = 0x60;
    public static final int INVALID_REQUEST = 0x61;
    public static final int ACCESS_ERROR = 0x62;
    public static final int OPERATION_ERROR = 0x63;

    private static final int KIND_MASK = 0x60;
    private static final int TIMER_MASK = 0x1F;

    private Aeth() {}

    public static boolean isAck(int syndrome) {
        return (syndrome & KIND_MASK) == 0;
    }

    public static boolean isRnr(int syndrome) {
        return (syndrome & KIND_MASK) == RNR;
    }

    /** InfiniBand's table of RNR timers: from code 2 on the wait doubles every two codes, and 0 is the longest. */
    static long rnrNanos(int syndrome) {
        int code = syndrome & TIMER_MASK;
        if (code <= 1) {
            return code == 0 ? 655_360_000 : 10_000;
        }
        return (code % 2 == 0 ? 10_000L : 15_000L) << (code / 2);
    }
}
