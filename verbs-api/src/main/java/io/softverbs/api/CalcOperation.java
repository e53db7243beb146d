package io.softverbs.api;

/** How {@link SendRequest#calc} folds its operands ({@code ibv_exp_calc_op}). */
public enum CalcOperation {
    /** The sum; integers wrap. */
    ADD,
    /** The largest unsigned value and its location; the lowest location wins a tie. {@link CalcType#UINT} only. */
    MAXLOC,
    /** Bitwise and. */
    BAND,
    /** Bitwise exclusive or. */
    BXOR,
    /** Bitwise or. */
    BOR;

    /** Returns the value of the C constant. */
    public int value() {
        return ordinal();
    }
}
