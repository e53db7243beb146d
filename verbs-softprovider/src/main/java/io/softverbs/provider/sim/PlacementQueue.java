package io.softverbs.provider.sim;

import io.softverbs.provider.hca.AtomicUpdate;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.memory.Region;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What a queue pair has accepted from its peer and not yet done to memory, oldest first. Only a relaxed line leaves out
 * of turn, and none passes an atomic.
 */
@SuppressWarnings("ReferenceEquality") // regions and queues have identity
final class PlacementQueue extends DelayedSteps {
    private static final int MAX_ENTRIES = 1 << 16;

    private sealed interface Work {}

    private record Store(Line line, boolean relaxed, boolean local) implements Work {}

    /** Something that must see all that is ahead of it: a receive completion, or the start of a READ of a region. */
    private record Barrier(@Nullable Region region, Runnable action) implements Work {}

    private record Atomic(Line word, AtomicUpdate update, LongConsumer answer) implements Work {}

    private record Entry(Work work, long deadline) {}

    private final Qp qp;

    /** Those before {@link #head} are done, and so is each null after it. */
    private final List<@Nullable Entry> entries = new ArrayList<>();

    /** The positions of the atomics, counted from the first entry ever queued. */
    private final Deque<Long> atomics = new ArrayDeque<>();

    private long removed;
    private int head;
    private int live;

    /** Whether steps are being forced, which takes them in order and waits for no other atomic. */
    private boolean forcing;

    /** The start of a line whose rest is in a packet to come. It is queued only when it is whole. */
    private @Nullable Store partial;

    PlacementQueue(WeakDevice device, Qp qp) {
        super(device);
        this.qp = qp;
    }

    void addBytes(Region region, long offset, ByteBuffer copy, boolean relaxed, boolean local) {
        Line.split(region, offset, copy, line -> {
            Store before = partial;
            boolean continues = before != null && before.line.region() == region && before.line.end() == line.offset();
            if (!continues) {
                endLine();
            }
            Line whole = before != null && continues ? before.line.join(line) : line;
            partial = new Store(whole, relaxed, local);
            if (whole.fillsItsBlock()) {
                endLine();
            }
        });
        device.busy.add(this);
    }

    private void endLine() {
        Store last = partial;
        partial = null;
        if (last != null) {
            add(last);
        }
    }

    /** Ends a message, and lets its lines land. */
    void endMessage() {
        endLine();
        proceed();
    }

    /** Lets the whole lines land. */
    void proceed() {
        if (live > MAX_ENTRIES) {
            force(entries.size() - MAX_ENTRIES / 2);
        }
        resume();
    }

    void addBarrier(@Nullable Region region, Runnable action) {
        endLine();
        add(new Barrier(region, action));
        proceed();
    }

    void addAtomic(Region region, long offset, AtomicUpdate update, LongConsumer answer) {
        endLine();
        atomics.addLast(removed + entries.size());
        ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder());
        add(new Atomic(new Line(region, offset, word), update, answer));
        proceed();
    }

    private void add(Work work) {
        entries.add(new Entry(work, device.deadlineFor(qp)));
        live++;
        device.busy.add(this);
    }

    /** Does everything up to the last entry that touches a region, or with null all that is queued. */
    void finish(@Nullable Region region) {
        if (partial != null && (region == null || partial.line.region() == region)) {
            endLine();
        }
        int end = entries.size();
        while (region != null && end > head && regionOf(entries.get(end - 1)) != region) {
            end--;
        }
        force(end);
        resume();
    }

    private void force(int end) {
        long position = removed + end;
        forcing = true;
        hurry(() -> removed + head < position);
        forcing = false;
    }

    private static @Nullable Region regionOf(@Nullable Entry entry) {
        Work work = entry == null ? null : entry.work;
        if (work instanceof Store store) {
            return store.line.region();
        }
        if (work instanceof Atomic atomic) {
            return atomic.word.region();
        }
        return work instanceof Barrier barrier ? barrier.region : null;
    }

    private Entry oldest() {
        return Objects.requireNonNull(entries.get(head));
    }

    @Override
    int pending() {
        boolean excluded = live > 0
                && !forcing
                && oldest().work instanceof Atomic
                && device.inAtomic != null
                && device.inAtomic != this;
        return excluded ? 0 : live;
    }

    @Override
    long deadline() {
        return oldest().deadline;
    }

    @Override
    void step() {
        int index = pick();
        Work work = Objects.requireNonNull(entries.get(index)).work;
        if (work instanceof Atomic atomic) {
            stepAtomic(atomic);
            return;
        }
        remove(index);
        if (work instanceof Store store) {
            require(device.write(store.line, store.local), store.line);
        } else {
            ((Barrier) work).action.run();
        }
    }

    private int pick() {
        int end = atomics.isEmpty() ? entries.size() : (int) (atomics.getFirst() - removed);
        if (forcing || end - head < 2) {
            return head;
        }
        int index = head + device.random.nextInt(end - head);
        Entry entry = entries.get(index);
        return entry != null && entry.work instanceof Store store && store.relaxed ? index : head;
    }

    /** An atomic is two steps, a load and a store. Between them it excludes only the device's other atomics. */
    private void stepAtomic(Atomic atomic) {
        PlacementQueue other = device.inAtomic;
        if (other == this) {
            require(device.write(atomic.word, false), atomic.word);
            endAtomic();
            return;
        }
        if (other != null) {
            other.force(other.head + 1);
            other.resume();
        }
        require(device.read(atomic.word, false), atomic.word);
        long original = atomic.word.bytes().getLong(0);
        atomic.word.bytes().putLong(0, atomic.update.newValue(original));
        device.inAtomic = this;
        atomic.answer.accept(original);
        if (!atomic.update.stores(original)) {
            endAtomic();
        }
    }

    private void endAtomic() {
        atomics.removeFirst();
        remove(head);
        device.inAtomic = null;
        List.copyOf(device.busy).forEach(PlacementQueue::resume);
    }

    private void remove(int index) {
        entries.set(index, null);
        live--;
        while (head < entries.size() && entries.get(head) == null) {
            head++;
        }
        if (2 * head >= entries.size()) {
            entries.subList(0, head).clear();
            removed += head;
            head = 0;
        }
        if (live == 0 && partial == null) {
            device.busy.remove(this);
        }
    }

    /** The request has been acknowledged, so all that is left is to fail the queue pair, once the caller has returned. */
    private void require(boolean moved, Line line) {
        if (!moved) {
            device.failSoon(
                    qp, "the memory of " + line.region() + " could not be reached when a peer's request was due");
        }
    }
}
