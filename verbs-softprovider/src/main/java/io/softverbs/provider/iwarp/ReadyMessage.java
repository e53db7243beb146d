package io.softverbs.provider.iwarp;

/**
 * The kinds of empty message with which an initiator says that it is ready to receive, in the order in which this end
 * prefers them (RFC 6581, section 9.2).
 */
enum ReadyMessage {
    WRITE(0x0000_8000, Fpdu.WRITE),
    READ(0x0000_4000, Fpdu.READ_REQUEST),
    SEND(0x4000_0000, Fpdu.SEND);

    /** Its bit in the word of an MPA request or reply that holds the read depths. */
    final int flag;

    final int opcode;

    ReadyMessage(int flag, int opcode) {
        this.flag = flag;
        this.opcode = opcode;
    }

    /** Returns the header of such a message, which is the first of its queue. */
    Fpdu header() {
        Fpdu header = new Fpdu().start(opcode, 1);
        // Some adapters refuse key 0 even in an empty message.
        header.key = this == WRITE ? 1 : 0;
        header.sinkKey = 1;
        header.sourceKey = 1;
        return header;
    }
}
