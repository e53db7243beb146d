package io.softverbs.provider.driver;

import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkRequest;
import io.softverbs.api.rules.Chains;
import io.softverbs.provider.ring.WorkRing;
import java.util.Objects;

/** Posts a chain of requests to a ring, under the ring's lock, and rings the doorbell once for all of them. */
abstract class Poster<R extends WorkRequest<R>> {
    final Resource owner;
    private final WorkRing ring;

    Poster(Resource owner, WorkRing ring) {
        this.owner = owner;
        this.ring = ring;
    }

    /** Throws unless the queue takes requests now. A closed queue must throw, since its ring may be another's. */
    abstract void checkState();

    /** Checks a request and writes its WQE, for which there is room. */
    abstract void append(R request);

    /** Returns the refusal of a request for which there is no room. */
    abstract VerbsException full();

    /** Tells the device, if it needs telling, that the doorbell record has changed. No lock of a ring is held. */
    abstract void notifyDevice();

    /** Posts a chain. With {@code wholeOrNothing} it returns false instead of posting a part that fills the ring. */
    boolean post(R first, boolean wholeOrNothing) {
        owner.observer.onVerb();
        int length = first.next() == null ? 1 : Chains.length(first);
        int posted = 0;
        R request = first;
        ring.lock.lock();
        try {
            checkState();
            int room = ring.room();
            if (wholeOrNothing && room < length) {
                Chains.requireCapacity(owner, length, ring.capacity());
                return false;
            }
            while (true) {
                if (posted == room) {
                    throw full();
                }
                append(request);
                if (++posted == length) {
                    return true;
                }
                request = Objects.requireNonNull(request.next());
            }
        } catch (VerbsException e) {
            throw owner.attribute(Chains.place(e, request, posted, length));
        } finally {
            if (posted > 0) {
                ring.ringDoorbell();
            }
            ring.lock.unlock();
            if (posted > 0) {
                notifyDevice();
            }
        }
    }
}
