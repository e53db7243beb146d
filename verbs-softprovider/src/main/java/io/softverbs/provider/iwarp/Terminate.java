package io.softverbs.provider.iwarp;

import io.softverbs.api.CompletionStatus;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The payload of a Terminate message (RFC 5040, section 4.8).
 *
 * @param quoted the header of the segment at fault, if the message has it
 */
record Terminate(int code, @Nullable Fpdu quoted) {
    static final int CONTROL_BYTES = 4;
    static final int MAX_BYTES = 256;

    private static final int FLAGS = 2;
    private static final int HAS_LENGTH = 0x80;
    private static final int HAS_HEADER = 0x40;
    private static final int HAS_READ_REQUEST = 0x20;
    // Linux's siw on a little-endian host puts the three flags here, and swaps the layer with the error type.
    private static final int SWAPPED_FLAGS = 0x07;
    private static final int SWAPPED_HAS_HEADER = 0x02;

    static Terminate decode(ByteBuffer buffer, int at, int length) {
        int code = buffer.getChar(at);
        int flags = buffer.get(at + FLAGS);
        int swapped = (typeOf(code) << 12) | (layerOf(code) << 8) | (code & 0xFF);
        if ((flags & SWAPPED_FLAGS) != 0 || (TerminateCause.of(code) == null && TerminateCause.of(swapped) != null)) {
            code = swapped;
        }
        int quoteLength = length - CONTROL_BYTES;
        if ((flags & (HAS_HEADER | SWAPPED_HAS_HEADER)) == 0 || quoteLength < Fpdu.TAGGED_HEADER_BYTES) {
            return new Terminate(code, null);
        }
        // A copy with zeros after it, so that a short quotation needs no checks.
        ByteBuffer quote = ByteBuffer.allocate(MAX_BYTES).put(0, buffer, at + CONTROL_BYTES, quoteLength);
        Fpdu header = new Fpdu();
        header.decode(quote, 0);
        header.decodeBody(quote, header.headerBytes());
        return new Terminate(code, header);
    }

    private static int layerOf(int code) {
        return code >>> 12;
    }

    private static int typeOf(int code) {
        return (code >>> 8) & 0xF;
    }

    ByteBuffer toFrame(@Nullable CRC32C crc) {
        ByteBuffer bytes = ByteBuffer.allocate(MAX_BYTES).putChar(0, (char) code);
        int end = CONTROL_BYTES;
        if (quoted != null) {
            int flags = HAS_LENGTH | HAS_HEADER;
            end = quoted.encode(bytes, end);
            // The body of a Read Request is quoted only with an error that RDMAP found in it.
            if (quoted.opcode == Fpdu.READ_REQUEST && !quoted.tagged && status() == CompletionStatus.REM_ACCESS_ERR) {
                flags |= HAS_READ_REQUEST;
                quoted.encodeBody(bytes, end);
                end += Fpdu.bodyBytes(Fpdu.READ_REQUEST);
            }
            bytes.put(FLAGS, (byte) flags);
        }
        return new Fpdu().start(Fpdu.TERMINATE, 1).toFrame(Arrays.copyOf(bytes.array(), end), crc);
    }

    /** Returns the status of a read or an atomic that it refuses. */
    CompletionStatus status() {
        TerminateCause cause = TerminateCause.of(code);
        if (cause == null || cause == TerminateCause.LOCAL_FAILURE) {
            return CompletionStatus.REM_OP_ERR;
        }
        return cause.isProtection() ? CompletionStatus.REM_ACCESS_ERR : CompletionStatus.REM_INV_REQ_ERR;
    }

    /** Says what the peer did; {@code note} is its own reason, if that is known. */
    String explain(@Nullable String note) {
        TerminateCause cause = TerminateCause.of(code);
        String subject = quoted == null ? "" : " over this end's " + quoted.name();
        return "terminated the connection" + subject + " (layer " + layerOf(code) + ", type " + typeOf(code)
                + ", code " + (code & 0xFF) + "): "
                + (note != null ? note : cause != null ? cause.meaning : "that end knows why");
    }
}
