package io.softverbs.provider.iwarp;

import org.jspecify.annotations.Nullable;

/**
 * Why a stream is terminated: the layer, the error type and the code, as the first two bytes of a Terminate. Layer 0 is
 * RDMAP (RFC 5040, section 4.8), 1 is DDP (RFC 5041, section 7.2), and 2 is MPA (RFC 5044, section 8, and RFC 6581).
 */
enum TerminateCause {
    LOCAL_FAILURE(0x0000, "it failed for a reason of its own"),
    BAD_KEY(0x0100, "the rkey is invalid"),
    OUT_OF_BOUNDS(0x0101, "the range is outside the region"),
    NO_RIGHT(0x0102, "the region or the queue pair lacks the right"),
    FOREIGN_KEY(0x0103, "the rkey is not for this connection"),
    ADDRESS_WRAP(0x0104, "the range passes the end of the address space"),
    CANNOT_INVALIDATE(0x0109, "the key cannot be invalidated"),
    BAD_RDMAP_VERSION(0x0205, "the RDMAP version is wrong"),
    UNEXPECTED_OPCODE(0x0206, "it did not expect the opcode; immediates and atomics need rfc7306=true at both ends"),
    BAD_REQUEST(0x0207, "the request is invalid, such as a misaligned atomic or one read too many"),
    TAGGED_BAD_KEY(0x1100, "the rkey is invalid (from Linux, also that the region lacks the right)"),
    TAGGED_OUT_OF_BOUNDS(0x1101, "the range is outside the region"),
    TAGGED_FOREIGN_KEY(0x1102, "the rkey is not for this connection"),
    TAGGED_ADDRESS_WRAP(0x1103, "the range passes the end of the address space"),
    TAGGED_BAD_VERSION(0x1104, "the DDP version is wrong"),
    BAD_QUEUE(0x1201, "the queue number is wrong"),
    NO_RECEIVE(0x1202, "it had no receive posted (from Linux, also that the receive is too small)"),
    BAD_SEQUENCE(0x1203, "the message sequence number is wrong"),
    BAD_OFFSET(0x1204, "the offset in the message is wrong"),
    TOO_LONG(0x1205, "the message is longer than the receive"),
    BAD_VERSION(0x1206, "the DDP version is wrong"),
    STREAM_LOST(0x2001, "the stream was cut or fell silent"),
    BAD_CRC(0x2002, "a frame had a wrong CRC"),
    BAD_FRAMING(0x2003, "a frame's length is wrong"),
    BAD_HANDSHAKE(0x2004, "the MPA request or reply is invalid"),
    // Linux's swapped form of UNEXPECTED_OPCODE has the same bytes.
    TOO_FEW_READS(0x2006, "it cannot serve that many reads (from Linux, that it has no immediates or atomics)"),
    NO_READY_MESSAGE(0x2007, "the two ends have no ready-to-receive message in common");

    private static final int TYPE_MASK = 0x0F00;
    // A remote protection error in RDMAP, and a tagged buffer error in DDP.
    private static final int PROTECTION_TYPE = 0x0100;

    final int code;
    final String meaning;

    TerminateCause(int code, String meaning) {
        this.code = code;
        this.meaning = meaning;
    }

    static @Nullable TerminateCause of(int code) {
        for (TerminateCause cause : values()) {
            if (cause.code == code) {
                return cause;
            }
        }
        return null;
    }

    /** Returns whether the peer broke the rules of memory. */
    boolean isProtection() {
        return (code & TYPE_MASK) == PROTECTION_TYPE && this != TAGGED_BAD_VERSION;
    }
}
