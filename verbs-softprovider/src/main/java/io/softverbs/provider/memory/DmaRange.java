package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that the device reads or writes. Every access is checked afresh, so a key that is revoked stops working at once.
 * When a method returns false, {@link #fault} says why.
 */
public abstract class DmaRange {
    final MemoryAccess access;
    private final Counters counters;
    private final Span span = new Span();
    private @Nullable AccessFault fault;
    /** Holds the result of an atomic on its way to memory. */
    private @Nullable ByteBuffer word;

    DmaRange(MemoryAccess access, Counters counters) {
        this.access = access;
        this.counters = counters;
    }

    /** Checks from 1 to {@code max} bytes at this offset, and makes them the {@link #span}. */
    public abstract boolean locate(long offset, int max, boolean write);

    /** Returns the bytes that {@link #locate} last found. */
    public final Span span() {
        return span;
    }

    /** Returns why the last access that failed did so. */
    public final AccessFault fault() {
        return Objects.requireNonNull(fault);
    }

    /** Returns the sentence of {@link #fault}. */
    public String describeFault() {
        return fault().describe();
    }

    /** Takes the result of a check, and returns whether it passed. */
    final boolean passes(@Nullable AccessFault result) {
        if (result != null) {
            fault = result;
        }
        return result == null;
    }

    /** Counts bytes that were moved to or from the span. */
    public final void count(int bytes, boolean write) {
        count(1, bytes, write);
    }

    private void count(int accesses, int bytes, boolean write) {
        if (span.isDma()) {
            counters.add(write ? Counter.DMA_WRITES : Counter.DMA_READS, accesses);
            counters.add(write ? Counter.DMA_WRITE_BYTES : Counter.DMA_READ_BYTES, bytes);
            access.observer().onDmaDone(span, bytes, write);
        }
    }

    public final boolean read(long offset, ByteBuffer target, int index, int length) {
        try {
            for (int done = 0; done < length; done += span.length()) {
                if (!locate(offset + done, length - done, false)) {
                    return false;
                }
                target.put(index + done, span.memory(), span.index(), span.length());
                span.confirmAccess();
                count(span.length(), false);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return passes(AccessFault.memoryFreed(e));
        }
    }

    public final boolean read(long offset, byte[] target, int index, int length) {
        try {
            for (int done = 0; done < length; done += span.length()) {
                if (!locate(offset + done, length - done, false)) {
                    return false;
                }
                span.memory().get(span.index(), target, index + done, span.length());
                span.confirmAccess();
                count(span.length(), false);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return passes(AccessFault.memoryFreed(e));
        }
    }

    /** Writes bytes; if they end a message, the last of them become visible after all the others. */
    public final boolean write(long offset, ByteBuffer source, int index, int length, boolean endsMessage) {
        try {
            for (int done = 0; done < length; done += span.length()) {
                if (!locate(offset + done, length - done, true)) {
                    return false;
                }
                if (endsMessage && done + span.length() == length) {
                    writeTailLast(source, index + done);
                } else {
                    span.memory().put(span.index(), source, index + done, span.length());
                }
                span.confirmAccess();
                count(span.length(), true);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return passes(AccessFault.memoryFreed(e));
        }
    }

    /** Reads that many packets' payloads with one check. Returns false if they are refused or not in one buffer. */
    public final boolean readRun(long offset, ByteBuffer target, int index, int length, int packets) {
        return copyRun(offset, target, index, length, packets, false);
    }

    /** As {@link #readRun}, but it writes them. */
    public final boolean writeRun(long offset, ByteBuffer source, int index, int length, int packets) {
        return copyRun(offset, source, index, length, packets, true);
    }

    private boolean copyRun(long offset, ByteBuffer run, int index, int length, int packets, boolean write) {
        try {
            if (!locate(offset, length, write) || span.length() < length) {
                return false;
            }
            if (write) {
                span.memory().put(span.index(), run, index, length);
            } else {
                run.put(index, span.memory(), span.index(), length);
            }
            span.confirmAccess();
            count(packets, length, write);
            return true;
        } catch (IllegalStateException | InternalError e) {
            return passes(AccessFault.memoryFreed(e));
        }
    }

    /** Writes the result of an atomic, which memory holds in native order. */
    public final boolean writeWord(long value) {
        if (word == null) {
            word = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder());
        }
        return write(0, word.putLong(0, value), 0, Long.BYTES, true);
    }

    private void writeTailLast(ByteBuffer source, int index) {
        ByteBuffer memory = span.memory();
        // The tail is one store of a whole word, so that a reader who waits on the last long never sees half of it.
        int tail = span.length() >= Long.BYTES ? Long.BYTES : 1;
        int body = span.length() - tail;
        memory.put(span.index(), source, index, body);
        span.confirmAccess();
        VarHandle.releaseFence();
        if (tail == 1) {
            memory.put(span.index() + body, source.get(index + body));
        } else {
            long last = source.getLong(index + body);
            memory.putLong(span.index() + body, source.order().equals(memory.order()) ? last : Long.reverseBytes(last));
        }
    }
}
