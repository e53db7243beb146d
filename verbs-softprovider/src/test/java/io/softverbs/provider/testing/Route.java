package io.softverbs.provider.testing;

import static io.softverbs.api.QueuePairType.DC_INITIATOR;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.api.QueuePairType.XRC_SEND;
import static io.softverbs.provider.testing.Expect.bytesOf;
import static io.softverbs.provider.testing.Expect.nextCompletion;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.XrcDomain;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** A sender of any type and where its requests arrive, so that one test can run on RC, UC, UD, XRC and DC. */
public final class Route {
    /** The access key of a DC target. */
    public static final long KEY = 0x8877665544332211L;

    private static final int RECEIVES = 64;
    private static final int GRH_BYTES = 40;

    public final End sender;
    public final ProtectionDomain pd;
    public final QueuePair receiver;
    public final CompletionQueue receives;
    /** The receiver's zeroed direct memory, with every right. */
    public final MemoryRegion memory;
    /** Null unless the type is XRC or DC. */
    public final SharedReceiveQueue srq;
    /** Null unless the type is XRC. */
    public final XrcDomain domain;
    /** Null unless the type is UD or DC. */
    public final AddressHandle way;

    /** Creates a route whose sender has the default sizes of an {@link End}. */
    public Route(Rig rig, QueuePairType type) {
        this(rig, type, config -> {});
    }

    /** Creates a route from the rig's first device to its second; {@code configure} changes the sender. */
    public Route(Rig rig, QueuePairType type, Consumer<QueuePairConfig> configure) {
        sender = rig.end(rig.first(), type, configure);
        pd = rig.second().allocateProtectionDomain();
        receives = rig.second().createCompletionQueue(2 * RECEIVES);
        memory = pd.register(ByteBuffer.allocateDirect(End.MEMORY_BYTES), End.allRights());
        domain = type == XRC_SEND ? rig.second().createXrcDomain() : null;
        if (type == XRC_SEND) {
            srq = pd.createSharedReceiveQueue(RECEIVES, 1, domain, receives);
            receiver = domain.createReceiveQueuePair();
            receiver.connect(sender.qp.endpoint());
            sender.qp.connect(receiver.endpoint());
        } else if (type == DC_INITIATOR) {
            srq = pd.createSharedReceiveQueue(RECEIVES, 1);
            receiver = pd.createQueuePair(QueuePairConfig.dcTarget(receives, srq, KEY));
            receiver.activate();
            sender.qp.activate();
        } else {
            srq = null;
            receiver = rig.connect(sender, rig.end(pd, type, config -> config.receiveCq(receives)))
                    .b()
                    .qp;
        }
        way = type == UD || type == DC_INITIATOR
                ? sender.pd.createAddressHandle(receiver.endpoint().addressVector())
                : null;
    }

    /** Returns the types of sender that a rig's transport has. */
    public static List<QueuePairType> types(Rig rig) {
        return rig.isIwarp() ? List.of(RC) : List.of(RC, UC, UD, XRC_SEND, DC_INITIATOR);
    }

    /** Returns the reliable ones among them. */
    public static List<QueuePairType> reliableTypes(Rig rig) {
        return types(rig).stream().filter(type -> type != UC && type != UD).toList();
    }

    /** Gives a request the destination that the sender's type needs. */
    public SendRequest aim(SendRequest request) {
        return switch (sender.qp.type()) {
            case UD -> request.to(way, receiver.number(), End.QUEUE_KEY);
            case DC_INITIATOR -> request.toTarget(way, receiver.number(), KEY);
            case XRC_SEND -> request.remoteSrq(srq.number());
            default -> request;
        };
    }

    /** Aims a request and posts it. */
    public void post(SendRequest request) {
        sender.post(aim(request));
    }

    /** Aims a signaled request, posts it, and asserts that it succeeds. */
    public WorkCompletion run(SendRequest request) {
        return sender.run(aim(request));
    }

    /** Posts a receive into {@link #memory} for a message of that length. Its id is the offset. */
    public void receive(long offset, long length) {
        ReceiveRequest request = new ReceiveRequest().id(offset).sge(memory, offset, overhead() + length);
        if (srq != null) {
            srq.postReceive(request);
        } else {
            receiver.postReceive(request);
        }
    }

    /** Asserts that the next receive completion is a success, and returns its message. */
    public byte[] nextMessage() {
        WorkCompletion completion = nextCompletion(receives);
        assertTrue(completion.isSuccess(), completion::toString);
        assertEquals(CompletionOpcode.RECEIVE, completion.opcode());
        return bytesOf(memory, completion.id() + overhead(), (int) completion.byteLength() - overhead());
    }

    private int overhead() {
        return sender.qp.type() == UD ? GRH_BYTES : 0;
    }

    /** Returns one of the receiving queue pair's counters. */
    public long receiverCounter(String name) {
        Adapter.lacks("the emulator's counters");
        return Objects.requireNonNull(receiver.counters().get(name), name);
    }

    @Override
    public String toString() {
        return sender.qp.type().name();
    }
}
