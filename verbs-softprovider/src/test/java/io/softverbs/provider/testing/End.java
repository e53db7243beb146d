package io.softverbs.provider.testing;

import static io.softverbs.api.Access.ZERO_BASED;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertEmpty;
import static io.softverbs.provider.testing.Expect.assertEvent;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertNoEvent;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.SoftDevice;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** A queue pair and all that it needs: a domain, a completion queue for each direction, and a region. */
public final class End {
    /** The size of {@link #memory}. */
    public static final int MEMORY_BYTES = 64 * 1024;
    /** The Q_Key that {@link QueuePair#activate()} sets. */
    public static final int QUEUE_KEY = 0x11111111;

    public final Device device;
    public final ProtectionDomain pd;
    public final CompletionQueue sends;
    public final CompletionQueue receives;
    public final QueuePair qp;
    /** Zeroed direct memory with every right. */
    public final MemoryRegion memory;

    private final Rig rig;

    End(Rig rig, ProtectionDomain pd, QueuePairType type, Consumer<QueuePairConfig> configure) {
        this.rig = rig;
        this.pd = pd;
        device = pd.device();
        QueuePairConfig config = QueuePairConfig.of(type)
                .maxSendRequests(64)
                .maxReceiveRequests(64)
                .maxSendSges(4)
                .maxReceiveSges(4)
                .maxInlineData(64);
        configure.accept(config);
        sends = config.sendCq() != null ? config.sendCq() : queueFor(config.maxSendRequests());
        receives = config.receiveCq() != null ? config.receiveCq() : queueFor(config.maxReceiveRequests());
        qp = pd.createQueuePair(config.sendCq(sends).receiveCq(receives));
        memory = register(MEMORY_BYTES);
    }

    private CompletionQueue queueFor(int requests) {
        return device.createCompletionQueue(Math.min(device.limit(Limit.MAX_CQE), Math.max(128, 2 * requests)));
    }

    /** Returns what a region needs for every operation and for windows. */
    public static Access[] allRights() {
        return EnumSet.complementOf(EnumSet.of(ZERO_BASED, Access.RELAXED_ORDERING))
                .toArray(new Access[0]);
    }

    /** Registers zeroed direct memory with every right. */
    public MemoryRegion register(int length) {
        return registerWith(length, allRights());
    }

    /** Registers zeroed direct memory with just these rights. */
    public MemoryRegion registerWith(int length, Access... access) {
        return pd.register(ByteBuffer.allocateDirect(length), access);
    }

    /** Puts {@link Expect#pattern} at an offset of {@link #memory}, and returns it. */
    public byte[] fill(long offset, int length) {
        byte[] data = pattern(qp.number() * 31L + offset, length);
        memory.put(offset, data);
        return data;
    }

    /** Posts a receive into all of {@link #memory}. */
    public void receive(long id) {
        receive(id, 0, MEMORY_BYTES);
    }

    /** Posts a receive into part of {@link #memory}. */
    public void receive(long id, long offset, long length) {
        qp.postReceive(new ReceiveRequest().id(id).sge(memory, offset, length));
    }

    /** Returns a signaled SEND of the start of {@link #memory}. */
    public SendRequest send(long id, long length) {
        return request(id, length).send();
    }

    /** Returns a signaled datagram of the start of {@link #memory}. */
    public SendRequest sendTo(End peer, long id, long length) {
        return send(id, length).to(handleTo(peer), peer.qp.number(), QUEUE_KEY);
    }

    /** Returns a signaled WRITE from the start of {@link #memory} to the start of a region. */
    public SendRequest write(long id, MemoryRegion target, long length) {
        return request(id, length).write(target.address(), target.remoteKey());
    }

    /** Returns a signaled READ from the start of a region to the start of {@link #memory}. */
    public SendRequest read(long id, MemoryRegion source, long length) {
        return request(id, length).read(source.address(), source.remoteKey());
    }

    /** Returns a signaled fetch-and-add on the first word of a region, into the first word of {@link #memory}. */
    public SendRequest fetchAndAdd(long id, MemoryRegion target, long add) {
        return request(id, Long.BYTES).fetchAndAdd(target.address(), target.remoteKey(), add);
    }

    /** Returns a signaled request for the start of {@link #memory} that has no operation yet. */
    public SendRequest request(long id, long length) {
        return new SendRequest().id(id).sge(memory, 0, length).signaled();
    }

    public AddressHandle handleTo(End peer) {
        return pd.createAddressHandle(peer.qp.endpoint().addressVector());
    }

    /** Posts requests as one chain. */
    public void post(SendRequest... chain) {
        for (int i = 1; i < chain.length; i++) {
            chain[i - 1].next(chain[i]);
        }
        qp.postSend(chain[0]);
    }

    /** Posts one signaled request, asserts that it succeeds, and waits until the peer has dealt with it. */
    public WorkCompletion run(SendRequest request) {
        post(request);
        WorkCompletion completion = sent(request.id());
        if (qp.type() == UC || qp.type() == UD || rig.isIwarp()) {
            rig.settle();
        }
        return completion;
    }

    /** Asserts that the next send completion is the success of this request. */
    public WorkCompletion sent(long id) {
        return own(assertSuccess(sends, id));
    }

    /** Asserts that the next receive completion is the success of this request. */
    public WorkCompletion received(long id) {
        return own(assertSuccess(receives, id));
    }

    /** Asserts that the next send completion is this failure, and says these phrases. */
    public WorkCompletion sendFailed(long id, CompletionStatus status, Object... phrases) {
        return own(assertFailure(sends, id, status, phrases));
    }

    /** Asserts that the next receive completion is this failure, and says these phrases. */
    public WorkCompletion receiveFailed(long id, CompletionStatus status, Object... phrases) {
        return own(assertFailure(receives, id, status, phrases));
    }

    private WorkCompletion own(WorkCompletion completion) {
        assertEquals(qp.number(), completion.queuePairNumber(), "the completion's QP number");
        return completion;
    }

    /** Waits for the device's next event and asserts that it is about this queue pair. */
    public AsyncEvent raised(AsyncEvent.Type type, Object... phrases) {
        return assertEvent(device, type, qp, phrases);
    }

    /** Asserts the event by which a queue pair that has entered ERR tells that it refused its peer, or the peer it. */
    public void raisedRefusal(AsyncEvent.Type type, Object... phrases) {
        if (!Adapter.isInUse()) {
            raised(type, phrases);
            return;
        }
        // The event comes with the change of state, so there is no need to wait long for one that never comes.
        awaitState(QueuePairState.ERR);
        rig.settle();
        AsyncEvent event = Expect.uninterrupted(() -> device.awaitEvent(Duration.ZERO));
        Adapter.check("End.raisedRefusal", () -> assertEquals(type, event == null ? null : event.type()));
    }

    /** Moves to SQD, for a test that only wants the sends that it posts next to wait. */
    public void holdSends() {
        moveTo(QueuePairState.SQD);
        if (Adapter.isInUse()) {
            rig.await("the drain", () -> !qp.isDraining());
            rig.settle();
            // Linux reports the drain unasked.
            Expect.uninterrupted(() -> device.awaitEvent(Duration.ZERO));
        }
    }

    /** Undoes {@link #holdSends}. */
    public void releaseSends() {
        moveTo(QueuePairState.RTS);
        if (Adapter.isInUse()) {
            // Linux looks at the queue again only at the next post.
            post(new SendRequest().id(-1).write(0, 0));
        }
    }

    /** Lets all that is under way arrive, then asserts this state, no completion and no event. */
    public void assertQuietIn(QueuePairState state) {
        rig.settle();
        assertEmpty(sends);
        assertEmpty(receives);
        assertNoEvent(device);
        assertEquals(state, qp.state());
    }

    public void awaitState(QueuePairState state) {
        rig.await(qp + " in " + state, () -> qp.state() == state);
    }

    /** Modifies the state and nothing else. */
    public void moveTo(QueuePairState state) {
        qp.modify(new QueuePairAttributes().state(state));
    }

    /** Returns one of the queue pair's counters. */
    public long counter(String name) {
        Adapter.lacks("the emulator's counters");
        return Objects.requireNonNull(qp.counters().get(name), name);
    }

    /** Asserts a counter's value, which adds to what a test has seen through the verbs. An adapter has no such counter. */
    public void assertCounted(long expected, String name) {
        if (!Adapter.isInUse()) {
            assertEquals(expected, counter(name), name);
        }
    }

    /** Returns a counter for a later {@link #assertCounted}, or on an adapter 0. */
    public long countSoFar(String name) {
        return Adapter.isInUse() ? 0 : counter(name);
    }

    /** Waits until a request has been told more than that many times that the peer has no receive. */
    public void awaitRnrWaits(int moreThan) {
        if (Adapter.isInUse()) {
            // Each settling takes several round trips, and the default wait for a receive is shorter than that.
            IntStream.rangeClosed(0, moreThan).forEach(round -> rig.settle());
        } else {
            rig.await("RNR waits", () -> counter("rnr_waits") > moreThan);
        }
    }

    public SoftDevice soft() {
        return SoftDevice.of(device);
    }
}
