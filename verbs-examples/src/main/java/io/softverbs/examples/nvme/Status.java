package io.softverbs.examples.nvme;

/** How an NVMe command ended. */
enum Status {
    SUCCESS(0x000),
    INVALID_OPCODE(0x001),
    INVALID_FIELD(0x002),
    INVALID_NAMESPACE(0x00B),
    COMMAND_SEQUENCE_ERROR(0x00C),
    SGL_LENGTH_INVALID(0x00F),
    SGL_TYPE_INVALID(0x011),
    SGL_OFFSET_INVALID(0x016),
    LBA_OUT_OF_RANGE(0x080),
    EVENT_REQUEST_LIMIT_EXCEEDED(0x105),
    INVALID_LOG_PAGE(0x109),
    CONNECT_INCOMPATIBLE_FORMAT(0x180),
    CONNECT_INVALID_PARAMETER(0x182),
    WRITE_FAULT(0x280),
    UNRECOVERED_READ_ERROR(0x281);

    private static final int DO_NOT_RETRY = 1 << 15;

    /** The status code type in bits 8 to 10, and the status code below it. */
    final int code;

    Status(int code) {
        this.code = code;
    }

    /** Returns the status field of a response, whose lowest bit is unused on a fabric. */
    short field() {
        return (short) (this == SUCCESS ? 0 : code << 1 | DO_NOT_RETRY);
    }
}
