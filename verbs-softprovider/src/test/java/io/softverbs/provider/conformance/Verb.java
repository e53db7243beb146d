package io.softverbs.provider.conformance;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** The operations that cross the wire, so that one test can try a rule on each. */
enum Verb {
    SEND(null, null),
    SEND_IMM(null, Capability.SEND_WITH_IMM),
    WRITE(Access.REMOTE_WRITE, null),
    WRITE_IMM(Access.REMOTE_WRITE, Capability.WRITE_WITH_IMM),
    READ(Access.REMOTE_READ, null),
    CMP_SWAP(Access.REMOTE_ATOMIC, Capability.ATOMICS),
    FETCH_ADD(Access.REMOTE_ATOMIC, Capability.ATOMICS);

    static final int IMMEDIATE = 0xCAFE0102;

    /** What it needs of the peer's memory; null for a send. */
    final Access right;

    private final Capability capability;

    Verb(Access right, Capability capability) {
        this.right = right;
        this.capability = capability;
    }

    /** Returns those that the rig's devices have and that pass the filter. */
    static List<Verb> on(Rig rig, Predicate<Verb> filter) {
        List<Verb> verbs = Stream.of(values())
                .filter(verb -> verb.capability == null || rig.first().supports(verb.capability))
                .filter(filter)
                .toList();
        // A loop over none would pass without testing anything.
        Assumptions.assumeFalse(verbs.isEmpty(), "a capability for any of the operations");
        return verbs;
    }

    boolean isSend() {
        return right == null;
    }

    boolean isRemote() {
        return right != null;
    }

    boolean isAtomic() {
        return right == Access.REMOTE_ATOMIC;
    }

    boolean fetches() {
        return this == READ || isAtomic();
    }

    boolean pushes() {
        return !fetches();
    }

    boolean needsReceive() {
        return isSend() || this == WRITE_IMM;
    }

    /** Returns signaled request 1 for 8 bytes at the start of both ends' memory. */
    SendRequest between(Pair pair) {
        return at(pair.a(), pair.b().memory);
    }

    SendRequest at(End from, MemoryRegion target) {
        return at(from, target.address(), target.remoteKey());
    }

    /** Returns signaled request 1 for the first 8 bytes of an end's memory. An atomic makes a zero word 7. */
    SendRequest at(End from, long address, int key) {
        SendRequest request = from.request(1, Long.BYTES);
        return switch (this) {
            case SEND -> request.send();
            case SEND_IMM -> request.send().immediate(IMMEDIATE);
            case WRITE -> request.write(address, key);
            case WRITE_IMM -> request.write(address, key).immediate(IMMEDIATE);
            case READ -> request.read(address, key);
            case CMP_SWAP -> request.compareAndSwap(address, key, 0, 7);
            case FETCH_ADD -> request.fetchAndAdd(address, key, 7);
        };
    }
}
