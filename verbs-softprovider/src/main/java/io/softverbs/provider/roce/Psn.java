package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Uint24;

/** Arithmetic on 24-bit packet sequence numbers. */
final class Psn {

    private Psn() {}

    /** Returns how far one is ahead of another, the short way round. Bits above the 24th are ignored. */
    static int ahead(int psn, int reference) {
        return signExtend24(psn - reference);
    }

    private static int signExtend24(int value) {
        return (value << Byte.SIZE) >> Byte.SIZE;
    }

    static int packets(long length, int mtu) {
        return length <= mtu ? 1 : (int) ((length + mtu - 1) / mtu);
    }

    static String show(int psn) {
        return "PSN " + Hex.of(Uint24.of(psn));
    }
}
