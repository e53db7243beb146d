package io.softverbs.provider.hca;

import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.rules.Opcodes;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Computes the result of a calc request from its operands, to be sent in their place. The WQE's opmod names the operation. */
public final class Calc {
    public static final int OPERAND_BYTES = 16;

    private static final int ADD = 1;
    private static final int FLOAT_ADD = 2;
    private static final int MAXLOC = 3;
    private static final int AND = 4;
    private static final int OR = 5;
    private static final int XOR = 6;

    private Calc() {}

    /** Returns the opmod of a combination, or 0 if there is none. */
    public static int opmod(CalcOperation operation, CalcType type) {
        return switch (operation) {
            case ADD -> type == CalcType.FLOAT ? FLOAT_ADD : ADD;
            case MAXLOC -> type == CalcType.UINT ? MAXLOC : 0;
            case BAND -> AND;
            case BOR -> OR;
            case BXOR -> XOR;
        };
    }

    /** Replaces the payload by the result and returns null, or returns why it cannot. */
    static @Nullable RequestFailure fold(Qp qp, Message message) {
        Payload payload = message.payload();
        int operands = payload.size();
        if (message.opmod > XOR
                || !Opcodes.allowsCalc(message.posted.opcode, qp.type)
                || operands == 0
                || message.length != (long) operands * OPERAND_BYTES) {
            return RequestFailure.malformed("its opmod " + message.opmod + " is no calc that it can do");
        }
        ByteBuffer result = payload.prefixBuffer(OPERAND_BYTES);
        long value = 0;
        long location = 0;
        for (int i = 0; i < operands; i++) {
            if (!payload.read((long) i * OPERAND_BYTES, result, 0, OPERAND_BYTES)) {
                return RequestFailure.ofAccess(message);
            }
            long next = result.getLong(0);
            if (message.opmod != MAXLOC) {
                value = i == 0 ? next : combine(message.opmod, value, next);
            } else if (i == 0 || beats(next, result.getLong(Long.BYTES), value, location)) {
                value = next;
                location = result.getLong(Long.BYTES);
            }
        }
        result.putLong(0, value).putLong(Long.BYTES, location);
        payload.usePrefix(OPERAND_BYTES, 0);
        message.length = OPERAND_BYTES;
        return null;
    }

    /** MAXLOC keeps the largest value, and of equal values the one with the lowest location. */
    private static boolean beats(long value, long location, long best, long bestLocation) {
        return value == best ? Long.compareUnsigned(location, bestLocation) < 0 : Long.compareUnsigned(value, best) > 0;
    }

    private static long combine(int opmod, long left, long right) {
        return switch (opmod) {
            case ADD -> left + right;
            case FLOAT_ADD ->
                Double.doubleToRawLongBits(Double.longBitsToDouble(left) + Double.longBitsToDouble(right));
            case AND -> left & right;
            case OR -> left | right;
            default -> left ^ right;
        };
    }
}
