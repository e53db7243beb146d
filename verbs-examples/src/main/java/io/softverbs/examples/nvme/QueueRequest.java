package io.softverbs.examples.nvme;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The private data with which a host asks for a queue, and that of the answers. All fields are little-endian.
 *
 * @param length how many bytes of private data came
 * @param format the record format, which must be 0
 * @param queueId 0 for an admin queue
 * @param responses how many responses the host has room for
 * @param depth how many commands the host may have outstanding
 */
record QueueRequest(int length, int format, int queueId, int responses, int depth) {
    static final int MAX_DEPTH = 256;

    private static final int BYTES = 32;

    /** Why a request is rejected. */
    enum Rejection {
        INVALID_LENGTH(1),
        INVALID_FORMAT(2),
        INVALID_QUEUE_ID(3),
        INVALID_SEND_QUEUE_SIZE(4),
        INVALID_RECEIVE_QUEUE_SIZE(5),
        NO_RESOURCES(6);

        private final int code;

        Rejection(int code) {
            this.code = code;
        }

        byte[] privateData() {
            return answer(4, code);
        }
    }

    static QueueRequest parse(byte[] privateData) {
        ByteBuffer fields = ByteBuffer.wrap(Arrays.copyOf(privateData, BYTES)).order(ByteOrder.LITTLE_ENDIAN);
        return new QueueRequest(
                privateData.length, fields.getChar(0), fields.getChar(2), fields.getChar(4), fields.getChar(6) + 1);
    }

    /** Returns what is wrong with the request, or null. */
    @Nullable
    Rejection fault() {
        if (length < BYTES) {
            return Rejection.INVALID_LENGTH;
        }
        if (format != 0) {
            return Rejection.INVALID_FORMAT;
        }
        if (queueId > Controller.MAX_IO_QUEUES) {
            return Rejection.INVALID_QUEUE_ID;
        }
        if (depth < 2 || depth > MAX_DEPTH) {
            return Rejection.INVALID_SEND_QUEUE_SIZE;
        }
        return responses == 0 ? Rejection.INVALID_RECEIVE_QUEUE_SIZE : null;
    }

    /** Returns the private data of the acceptance, which says how many receives the target has posted. */
    byte[] acceptance() {
        return answer(BYTES, depth);
    }

    private static byte[] answer(int bytes, int value) {
        return ByteBuffer.allocate(bytes)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putShort(2, (short) value)
                .array();
    }
}
