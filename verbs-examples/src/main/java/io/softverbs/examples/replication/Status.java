package io.softverbs.examples.replication;

import java.nio.ByteBuffer;

/**
 * What a node shows to the others.
 *
 * @param beat grows for as long as the node runs
 * @param vote whom it has voted for in this term; a candidate or leader has voted for itself
 * @param lastTerm the term of its last entry
 * @param matched how many of its entries are known to be those of this term's leader
 */
record Status(int beat, int term, int vote, boolean leads, int length, int lastTerm, int matched, int committed) {
    static final int BYTES = 64;

    byte[] encode() {
        ByteBuffer bytes = ByteBuffer.allocate(BYTES);
        bytes.asIntBuffer().put(new int[] {beat, term, vote, leads ? 1 : 0, length, lastTerm, matched, committed});
        return Checksum.seal(bytes);
    }

    static Status decode(byte[] record) {
        int[] words = new int[8];
        ByteBuffer.wrap(record).asIntBuffer().get(words);
        return new Status(words[0], words[1], words[2], words[3] == 1, words[4], words[5], words[6], words[7]);
    }
}
