package io.softverbs.api;

/** How {@link SendRequest#calc} reads its 64-bit operands ({@code ibv_exp_calc_data_type}). */
public enum CalcType {
    /** A signed integer. */
    INT,
    /** An unsigned integer. */
    UINT,
    /** A {@code double}. */
    FLOAT;

    /** Returns the value of the C constant. */
    public int value() {
        return ordinal();
    }
}
