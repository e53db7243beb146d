package io.softverbs.provider.roce;

import io.softverbs.provider.ring.WqeOpcode;

/** A packet's opcode is a service in the top three bits and an operation in the low five. */
public final class BthOpcode {
    public static final int RC = 0x00;
    public static final int UC = 0x20;
    public static final int UD = 0x60;
    public static final int XRC = 0xA0;

    /** In the range that is left to manufacturers. */
    public static final int DC = 0xC0;

    /** RoCEv2's congestion notification packet (CNP), which belongs to no service. Its 16 bytes are reserved. */
    public static final int CONGESTION_NOTIFICATION = 0x81;

    // A SEND or WRITE packet is its family plus its place.
    public static final int SEND = 0x00;
    public static final int WRITE = 0x06;
    public static final int FIRST = 0;
    public static final int MIDDLE = 1;
    public static final int LAST = 2;
    public static final int ONLY = 4;
    public static final int WITH_IMMEDIATE = 1;

    public static final int READ_REQUEST = 0x0C;
    public static final int READ_RESPONSE_FIRST = 0x0D;
    public static final int READ_RESPONSE_MIDDLE = 0x0E;
    public static final int READ_RESPONSE_LAST = 0x0F;
    public static final int READ_RESPONSE_ONLY = 0x10;
    public static final int ACKNOWLEDGE = 0x11;
    public static final int ATOMIC_ACKNOWLEDGE = 0x12;
    public static final int COMPARE_SWAP = 0x13;
    public static final int FETCH_ADD = 0x14;
    public static final int SEND_LAST_INVALIDATE = 0x16;
    public static final int SEND_ONLY_INVALIDATE = 0x17;

    public static final int DC_CONNECT = 0x18;
    public static final int DC_ACCEPT = 0x19;
    public static final int DC_REFUSE = 0x1A;
    public static final int DC_DISCONNECT = 0x1B;

    // What a packet is.
    public static final int IS_SEND = 1;
    public static final int IS_WRITE = 1 << 1;
    public static final int IS_READ = 1 << 2;
    public static final int IS_RESPONSE = 1 << 3;
    public static final int STARTS = 1 << 4;
    public static final int ENDS = 1 << 5;

    /** An operation that is not implemented, which a reliable responder answers with a NAK. */
    public static final int IS_UNSUPPORTED = 1 << 6;

    // What follows the BTH, in this order.
    public static final int DETH = 1 << 8;
    public static final int XRCETH = 1 << 9;
    public static final int DCETH = 1 << 10;
    public static final int DC_CONTROL = 1 << 11;
    public static final int RETH = 1 << 12;
    public static final int ATOMIC_ETH = 1 << 13;
    public static final int AETH = 1 << 14;
    public static final int ATOMIC_ACK_ETH = 1 << 15;
    public static final int IMMEDIATE = 1 << 16;
    public static final int IETH = 1 << 17;
    public static final int PAYLOAD = 1 << 18;

    static final int BTH_BYTES = 12;

    private static final int[] HEADER_SIZES = {8, 4, 12, 24, 16, 28, 4, 8, 4, 4};
    private static final int[] TRAITS = new int[256];
    private static final int[] HEADER_BYTES = new int[256];

    static {
        for (int operation = 0; operation < 32; operation++) {
            int traits = traitsOf(operation);
            define(RC | operation, traits);
            define(XRC | operation, (traits & IS_RESPONSE) != 0 ? traits : traits | XRCETH);
            define(
                    DC | operation,
                    DCETH | (operation >= DC_CONNECT && operation <= DC_DISCONNECT ? DC_CONTROL : traits));
            if ((traits & (IS_SEND | IS_WRITE)) != 0) {
                define(UC | operation, traits);
            }
        }
        define(CONGESTION_NOTIFICATION, PAYLOAD);
        define(UD | ONLY, DETH | traitsOf(ONLY));
        define(UD | (ONLY + WITH_IMMEDIATE), DETH | traitsOf(ONLY + WITH_IMMEDIATE));
    }

    private BthOpcode() {}

    private static int traitsOf(int operation) {
        if (operation < READ_REQUEST) {
            int place = operation % WRITE;
            int starts = place == FIRST || place >= ONLY ? STARTS : 0;
            int ends = place < LAST ? 0 : ENDS | (place % 2 == WITH_IMMEDIATE ? IMMEDIATE : 0);
            return PAYLOAD | starts | ends | (operation < WRITE ? IS_SEND : IS_WRITE | (starts != 0 ? RETH : 0));
        }
        return switch (operation) {
            case READ_REQUEST -> IS_READ | RETH | STARTS | ENDS;
            case READ_RESPONSE_FIRST -> IS_RESPONSE | AETH | PAYLOAD | STARTS;
            case READ_RESPONSE_MIDDLE -> IS_RESPONSE | PAYLOAD;
            case READ_RESPONSE_LAST -> IS_RESPONSE | AETH | PAYLOAD | ENDS;
            case READ_RESPONSE_ONLY -> IS_RESPONSE | AETH | PAYLOAD | STARTS | ENDS;
            case ACKNOWLEDGE -> IS_RESPONSE | AETH;
            case ATOMIC_ACKNOWLEDGE -> IS_RESPONSE | AETH | ATOMIC_ACK_ETH;
            case COMPARE_SWAP, FETCH_ADD -> ATOMIC_ETH | STARTS | ENDS;
            case SEND_LAST_INVALIDATE -> IS_SEND | IETH | PAYLOAD | ENDS;
            case SEND_ONLY_INVALIDATE -> IS_SEND | IETH | PAYLOAD | STARTS | ENDS;
            default -> IS_UNSUPPORTED | PAYLOAD;
        };
    }

    private static void define(int opcode, int traits) {
        TRAITS[opcode] = traits;
        HEADER_BYTES[opcode] = BTH_BYTES;
        for (int header = 0; header < HEADER_SIZES.length; header++) {
            HEADER_BYTES[opcode] += (traits & (DETH << header)) != 0 ? HEADER_SIZES[header] : 0;
        }
    }

    /** Returns the traits of an opcode, or 0 if no service has it. */
    public static int traits(int opcode) {
        return TRAITS[opcode];
    }

    static int headerBytes(int opcode) {
        return HEADER_BYTES[opcode];
    }

    /** Returns the operation of one packet of a SEND or WRITE. */
    static int of(WqeOpcode operation, boolean first, boolean last) {
        int family = operation.kind == WqeOpcode.Kind.WRITE ? WRITE : SEND;
        if (!last) {
            return family + (first ? FIRST : MIDDLE);
        }
        if (operation == WqeOpcode.SEND_INVAL) {
            return first ? SEND_ONLY_INVALIDATE : SEND_LAST_INVALIDATE;
        }
        return family + (first ? ONLY : LAST) + (operation.hasImmediate() ? WITH_IMMEDIATE : 0);
    }
}
