package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Counters;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Local memory that a peer names by key and address.  */
public final class RemoteRange extends DmaRange {
    private final Object queuePair;
    private int domain;
    private int key;
    private long address;
    private long length;
    private int right;
    private long original;

    public RemoteRange(MemoryAccess access, Counters counters, Object queuePair) {
        super(access, counters);
        this.queuePair = queuePair;
    }

    /** Points at a range and returns whether the peer may use all of it. An empty range needs no key. */
    public boolean point(int newDomain, int newKey, long newAddress, long newLength, int newRight) {
        domain = newDomain;
        key = newKey;
        address = newAddress;
        length = newLength;
        right = newRight;
        return newLength == 0 || passes(access.checkRemote(this, newAddress, newLength, span()));
    }

    Object queuePair() {
        return queuePair;
    }

    int domain() {
        return domain;
    }

    int right() {
        return right;
    }

    public int key() {
        return key;
    }

    public long address() {
        return address;
    }

    public long length() {
        return length;
    }

    @Override
    public boolean locate(long offset, int max, boolean write) {
        return passes(access.checkRemote(this, address + offset, max, span()));
    }

    /** Runs an atomic on the aligned word that the range points at; {@link #original} then has the old value. */
    public boolean runAtomic(boolean compareAndSwap, long swapOrAdd, long compare) {
        if (!locate(0, Long.BYTES, true)) {
            return false;
        }
        try {
            // A plain read goes first, because JDK 17 can crash in an atomic on a truncated file.
            original = span().memory().getLong(span().index());
            span().confirmAccess();
            original = compareAndSwap
                    ? (long) Words.HANDLE.compareAndExchange(span().memory(), span().index(), compare, swapOrAdd)
                    : (long) Words.HANDLE.getAndAdd(span().memory(), span().index(), swapOrAdd);
            span().confirmAccess();
        } catch (IllegalStateException | InternalError e) {
            return passes(AccessFault.memoryFreed(e));
        }
        count(Long.BYTES, false);
        count(Long.BYTES, true);
        return true;
    }

    /** Sets the old value of an atomic that has been run by other means. */
    public void setOriginal(long value) {
        original = value;
    }

    public long original() {
        return original;
    }

    /** Keeps the cost of making a VarHandle out of programs that use no atomics. */
    private static final class Words {
        static final VarHandle HANDLE = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
    }
}
