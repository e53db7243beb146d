package io.softverbs.examples.replication;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Ends a record with a CRC, which shows whether a reader has caught it half written. */
final class Checksum {
    private Checksum() {}

    static byte[] seal(ByteBuffer record) {
        return record.putInt(record.capacity() - Integer.BYTES, of(record.array()))
                .array();
    }

    static boolean holds(byte[] record) {
        return ByteBuffer.wrap(record).getInt(record.length - Integer.BYTES) == of(record);
    }

    private static int of(byte[] record) {
        CRC32C crc = new CRC32C();
        crc.update(record, 0, record.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}
