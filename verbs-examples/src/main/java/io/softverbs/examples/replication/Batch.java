package io.softverbs.examples.replication;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The entries from an index on, as the leader of a term sends them. */
record Batch(int term, int start, List<Entry> entries) {
    static final int BYTES = 256;
    static final int MAX_ENTRIES = (BYTES - 4 * Integer.BYTES) / Entry.BYTES;

    int end() {
        return start + entries.size();
    }

    byte[] encode() {
        ByteBuffer bytes = ByteBuffer.allocate(BYTES).putInt(term).putInt(start).putInt(entries.size());
        entries.forEach(entry -> bytes.putInt(entry.term()).putLong(entry.command()));
        return Checksum.seal(bytes);
    }

    static Batch decode(byte[] record) {
        ByteBuffer bytes = ByteBuffer.wrap(record);
        int term = bytes.getInt();
        int start = bytes.getInt();
        List<Entry> entries = new ArrayList<>();
        for (int left = bytes.getInt(); left > 0; left--) {
            entries.add(new Entry(bytes.getInt(), bytes.getLong()));
        }
        return new Batch(term, start, entries);
    }

    @Override
    public String toString() {
        return "entries " + start + " to " + (end() - 1);
    }
}
