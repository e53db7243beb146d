package io.softverbs.api.rules;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;

/** A queue pair, as far as the rules of its states need to know it. Its {@code toString} names it in refusals. */
public interface Movable {
    QueuePairType type();

    QueuePairState state();

    boolean isDraining();

    /** Returns what has been set since RESET. */
    QueuePairAttributes attributes();

    void modify(QueuePairAttributes changes);

    int limit(Limit limit);

    Mtu activeMtu();

    default int portNumber() {
        return 1;
    }

    /** Returns the length of the port's table of partition keys. */
    default int partitionKeys() {
        return 1;
    }

    /** Throws if the transport does not let a program make this move. */
    void checkMove(QueuePairState to);

    /** Returns whether a vector leads to a multicast group, or throws if the port cannot follow it. */
    boolean leadsToGroup(AddressVector vector);
}
