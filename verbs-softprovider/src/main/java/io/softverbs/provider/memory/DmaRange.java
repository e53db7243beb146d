package io.softverbs.provider.memory;

import io.softverbs.provider.engine.Counter;
import io.softverbs.provider.engine.Counters;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/** Bytes that the device reads or writes through the gate. A method that returns false leaves its reason there. */
public abstract class DmaRange {
    protected final MemoryAccess gate;
    private final Counters counters;

    protected DmaRange(MemoryAccess gate, Counters counters) {
        this.gate = gate;
        this.counters = counters;
    }

    /** Makes the gate's span from 1 to {@code max} bytes at this offset. */
    public abstract boolean locate(long offset, int max, boolean write);

    /** Counts bytes that were moved to or from the gate's span. */
    public final void count(int bytes, boolean write) {
        if (gate.isDma()) {
            counters.increment(write ? Counter.DMA_WRITES : Counter.DMA_READS);
            counters.add(write ? Counter.DMA_WRITE_BYTES : Counter.DMA_READ_BYTES, bytes);
        }
    }

    public final boolean read(long offset, ByteBuffer target, int index, int length) {
        try {
            for (int done = 0; done < length; done += gate.length()) {
                if (!locate(offset + done, length - done, false)) {
                    return false;
                }
                target.put(index + done, gate.memory(), gate.index(), gate.length());
                count(gate.length(), false);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return refuseFreed(e);
        }
    }

    public final boolean read(long offset, byte[] target, int index, int length) {
        try {
            for (int done = 0; done < length; done += gate.length()) {
                if (!locate(offset + done, length - done, false)) {
                    return false;
                }
                gate.memory().get(gate.index(), target, index + done, gate.length());
                count(gate.length(), false);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return refuseFreed(e);
        }
    }

    /** Writes bytes; if they end a message, the last of them become visible after all the others. */
    public final boolean write(long offset, ByteBuffer source, int index, int length, boolean endsMessage) {
        try {
            for (int done = 0; done < length; done += gate.length()) {
                if (!locate(offset + done, length - done, true)) {
                    return false;
                }
                if (endsMessage && done + gate.length() == length) {
                    writeWithRelease(source, index + done);
                } else {
                    gate.memory().put(gate.index(), source, index + done, gate.length());
                }
                count(gate.length(), true);
            }
            return true;
        } catch (IllegalStateException | InternalError e) {
            return refuseFreed(e);
        }
    }

    /** Writes the result of an atomic, which memory holds in native order. */
    public final boolean writeWord(long value) {
        return write(0, gate.word.putLong(0, value), 0, Long.BYTES, true);
    }

    private void writeWithRelease(ByteBuffer source, int index) {
        ByteBuffer memory = gate.memory();
        // One store of a whole word, so that a reader who waits on the last long never sees half of it.
        int tail = gate.length() >= Long.BYTES ? Long.BYTES : 1;
        int body = gate.length() - tail;
        memory.put(gate.index(), source, index, body);
        VarHandle.releaseFence();
        if (tail == 1) {
            memory.put(gate.index() + body, source.get(index + body));
        } else {
            long word = source.getLong(index + body);
            memory.putLong(gate.index() + body, source.order().equals(memory.order()) ? word : Long.reverseBytes(word));
        }
    }

    /** Reports what the JDK throws for a closed arena or a truncated mapping. */
    public final boolean refuseFreed(Throwable cause) {
        return gate.refuse("the region's memory was freed while it was registered (" + cause + ")");
    }
}
