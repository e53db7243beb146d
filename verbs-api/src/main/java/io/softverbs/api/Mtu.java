package io.softverbs.api;

/** The most payload in one packet ({@code ibv_mtu}). */
public enum Mtu {
    /** 256 bytes. */
    MTU_256,
    /** 512 bytes. */
    MTU_512,
    /** 1024 bytes, the most that fits a 1500-byte Ethernet frame. */
    MTU_1024,
    /** 2048 bytes. */
    MTU_2048,
    /** 4096 bytes. */
    MTU_4096;

    /** Returns the MTU of that many bytes, or throws EINVAL. */
    public static Mtu ofBytes(int bytes) {
        for (Mtu mtu : values()) {
            if (mtu.bytes() == bytes) {
                return mtu;
            }
        }
        throw new VerbsException(Errno.EINVAL, "MTU " + bytes + " is not one of 256, 512, 1024, 2048, 4096");
    }

    /** Returns the size in bytes. */
    public int bytes() {
        return 128 << value();
    }

    /** Returns the value of the C constant. */
    public int value() {
        return ordinal() + 1;
    }
}
