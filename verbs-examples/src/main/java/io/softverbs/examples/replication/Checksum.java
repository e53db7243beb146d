package io.softverbs.examples.replication;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Ends a record with a CRC, which shows whether a reader has caught it half written. */
final class Checksum {
    private Checksum() {}

    static byte[] seal(ByteBuffer record) {
        byte[] sealed = new byte[record.capacity()];
        record.get(0, sealed);
        ByteBuffer.wrap(sealed).putInt(sealed.length - Integer.BYTES, of(sealed));
        return sealed;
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
