package io.softverbs.provider.driver;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;

/** An address handle. Requests copy it into their WQEs, so it may close while they run. */
final class AhHandle extends Resource implements AddressHandle {
    final int domain;
    final Gid gid;
    private final AddressVector vector;

    AhHandle(PdHandle owner, AddressVector vector, Gid gid) {
        super(owner.device);
        domain = owner.number;
        this.vector = vector;
        this.gid = gid;
    }

    @Override
    public AddressVector vector() {
        return vector;
    }

    @Override
    Limit quota() {
        return Limit.MAX_AH;
    }

    @Override
    void release() {
        // The device keeps nothing of it.
    }

    @Override
    public String toString() {
        return "the address handle to " + gid;
    }
}
