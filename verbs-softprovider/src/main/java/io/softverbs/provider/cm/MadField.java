package io.softverbs.provider.cm;

/** Where a value lies in a CM message. The prefix names the messages that have it; without one, most do. */
enum MadField {
    LOCAL_ID(0, 0, 32),
    REMOTE_ID(4, 0, 32),

    REQ_SERVICE_ID(8, 0, 64),
    REQ_GUID(16, 0, 64),
    REQ_QUEUE_PAIR(32, 0, 24),
    REQ_RESPONDER_RESOURCES(35, 0, 8),
    REQ_INITIATOR_DEPTH(39, 0, 8),
    REQ_REMOTE_TIMEOUT(43, 0, 5),
    REQ_TRANSPORT(43, 5, 2),
    REQ_PSN(44, 0, 24),
    REQ_LOCAL_TIMEOUT(47, 0, 5),
    REQ_RETRY_COUNT(47, 5, 3),
    REQ_PARTITION_KEY(48, 0, 16),
    REQ_MTU(50, 0, 4),
    REQ_RNR_RETRY(50, 5, 3),
    REQ_MAX_RESENDS(51, 0, 4),
    REQ_SRQ(51, 4, 1),
    REQ_LOCAL_LID(52, 0, 16),
    REQ_REMOTE_LID(54, 0, 16),
    REQ_LOCAL_GID_HIGH(56, 0, 64),
    REQ_LOCAL_GID_LOW(64, 0, 64),
    REQ_REMOTE_GID_HIGH(72, 0, 64),
    REQ_REMOTE_GID_LOW(80, 0, 64),
    REQ_TRAFFIC_CLASS(92, 0, 8),
    REQ_HOP_LIMIT(93, 0, 8),
    REQ_ACK_TIMEOUT(95, 0, 5),

    MRA_MESSAGE(8, 0, 2),
    MRA_SERVICE_TIMEOUT(9, 0, 5),

    REJ_MESSAGE(8, 0, 2),
    REJ_INFO_LENGTH(9, 0, 7),
    REJ_REASON(10, 0, 16),
    REJ_GUID(12, 0, 64),

    REP_QUEUE_PAIR(12, 0, 24),
    REP_PSN(20, 0, 24),
    REP_RESPONDER_RESOURCES(24, 0, 8),
    REP_INITIATOR_DEPTH(25, 0, 8),
    REP_ACK_DELAY(26, 0, 5),
    REP_RNR_RETRY(27, 0, 3),
    REP_SRQ(27, 3, 1),
    REP_GUID(28, 0, 64),

    DREQ_QUEUE_PAIR(8, 0, 24),

    SIDR_REQ_PARTITION_KEY(4, 0, 16),
    SIDR_REQ_SERVICE_ID(8, 0, 64),

    SIDR_REP_STATUS(4, 0, 8),
    SIDR_REP_QUEUE_PAIR(8, 0, 24),
    SIDR_REP_SERVICE_ID(12, 0, 64),
    SIDR_REP_QUEUE_KEY(20, 0, 32);

    /** The first byte, counted from the end of the MAD header. */
    final int offset;

    /** How far the value lies from the low end of the big-endian word at its offset. */
    final int shift;

    final long mask;

    /** Takes how many high bits of the first byte come before the value, and how many bits it has. */
    MadField(int offset, int skippedBits, int bits) {
        this.offset = offset;
        shift = Long.SIZE - skippedBits - bits;
        mask = -1L >>> (Long.SIZE - bits);
    }
}
