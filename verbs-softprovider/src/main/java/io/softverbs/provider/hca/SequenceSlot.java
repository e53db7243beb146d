package io.softverbs.provider.hca;

/** The sequence numbers that a transport has given to a message. Only that transport reads or writes them. */
public final class SequenceSlot {
    /** The PSN of its first packet on RoCE, or its MSN on iWARP. */
    public int first;

    /** How many PSNs it takes on RoCE. */
    public int count;

    SequenceSlot() {}
}
