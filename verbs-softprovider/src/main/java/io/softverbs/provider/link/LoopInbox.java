package io.softverbs.provider.link;

import io.softverbs.provider.engine.MemoryRunner;
import io.softverbs.provider.engine.SpinLock;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The part of a loopback device that other devices use: its ring, the right to write there, and the line for room. It is
 * padded, since their cores would lose its cache line whenever this device wrote to a neighbouring object.
 */
@SuppressWarnings("UnusedVariable") // padding
final class LoopInbox {

    // Enough for a device that closes to say so on all the connections that it can have.
    private static final int MAX_OVERFLOW = 1 << 18;

    /** A record that did not fit the ring. */
    record Overflow(long headerBits, ByteBuffer packet) {}

    private long before0, before1, before2, before3, before4, before5, before6;
    private int fillsTheHeader;

    final PacketRing ring;
    final MemoryRunner runner;
    final MemoryRunner.Poller poller;

    private final SpinLock writing = new SpinLock();

    /** The devices that found the ring full, oldest first. Guarded by itself. */
    private final Queue<LoopInbox> waitingForRoom = new ArrayDeque<>(0);

    /** What was sent without asking for room while the ring was full, oldest first. Guarded by the right to write. */
    private final Queue<Overflow> overflow = new ArrayDeque<>(0);

    private volatile boolean anyWaitsForRoom;
    private volatile boolean hasOverflow;

    /** Whether a ring in whose line this device waited has called it. */
    private volatile boolean called;

    private volatile boolean closed;

    private @Nullable Object after0, after1, after2, after3, after4, after5, after6, after7;
    private @Nullable Object after8, after9, after10, after11, after12, after13, after14;

    LoopInbox(ByteBuffer memory, MemoryRunner runner) {
        ring = new PacketRing(memory);
        this.runner = runner;
        poller = runner.poller();
    }

    /** Takes the right to write, or returns false if the device has closed. A thread holds it for one ring at a time. */
    boolean startWriting() {
        writing.lock();
        if (closed) {
            stopWriting();
            return false;
        }
        return true;
    }

    void stopWriting() {
        writing.unlock();
    }

    boolean isClosed() {
        return closed;
    }

    /** Returns once no other thread can touch the ring any more. */
    void close() {
        if (startWriting()) {
            closed = true;
            stopWriting();
        }
    }

    /** While this holds, nothing else may be written to the ring, or packets would change their order. */
    boolean hasOverflow() {
        return hasOverflow;
    }

    /** Keeps a record for later, or returns false if too many are kept. */
    boolean addOverflow(Overflow record) {
        hasOverflow = true;
        return overflow.size() < MAX_OVERFLOW && overflow.add(record);
    }

    @Nullable
    Overflow takeOverflow() {
        Overflow record = overflow.poll();
        hasOverflow = !overflow.isEmpty();
        return record;
    }

    boolean anyWaitsForRoom() {
        return anyWaitsForRoom;
    }

    /** Puts a device in the line for room. It must hold the right to write. */
    void addWaiter(LoopInbox sender) {
        synchronized (waitingForRoom) {
            if (!waitingForRoom.contains(sender)) {
                waitingForRoom.add(sender);
            }
            anyWaitsForRoom = true;
        }
    }

    /** Calls the device that has waited longest, and returns it. */
    @Nullable
    LoopInbox callWaiter() {
        LoopInbox waiter;
        synchronized (waitingForRoom) {
            waiter = waitingForRoom.poll();
            anyWaitsForRoom = !waitingForRoom.isEmpty();
        }
        if (waiter != null) {
            waiter.called = true;
        }
        return waiter;
    }

    /** Returns whether this device has been called since it last asked. */
    boolean takeCall() {
        if (!called) {
            return false;
        }
        called = false;
        return true;
    }

    /** Any thread may call it. */
    boolean hasInput() {
        return ring.hasRecord() || anyWaitsForRoom || called || hasOverflow;
    }
}
