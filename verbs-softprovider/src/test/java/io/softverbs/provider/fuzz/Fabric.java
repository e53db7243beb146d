package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Gid;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.XrcDomain;
import io.softverbs.provider.sim.SimulatedEnd;
import io.softverbs.provider.testing.End;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Two RoCE devices with a queue pair of every type between them, and a third that must not be disturbed. */
final class Fabric implements AutoCloseable {
    private static final String SPEC = "roce?mtu=256";
    private static final Gid GROUP = new Gid(0, 0xFFFFEF010203L);

    final RecordedSimulation recorded = new RecordedSimulation();
    final List<Side> sides;

    private final SimulatedEnd near;
    private final SimulatedEnd far;

    /** A host with its queue pairs, of which those that can send come first. */
    static final class Side {
        static final int RC = 0;
        static final int RC_ON_SRQ = 1;
        static final int UC = 2;
        static final int UD = 3;
        static final int XRC_SEND = 4;
        static final int DC_INITIATOR = 5;
        static final int XRC_RECEIVE = 6;
        static final int DC_TARGET = 7;
        static final int SENDERS = 6;

        final Host host;
        final SharedReceiveQueue shared;
        final SharedReceiveQueue xrcShared;
        Side peer;
        private AddressHandle handle;

        Side(Host host, UnaryOperator<QueuePairConfig> configure) {
            this.host = host;
            ProtectionDomain pd = host.pd;
            XrcDomain domain = host.device.createXrcDomain();
            shared = pd.createSharedReceiveQueue(Host.QUEUE_DEPTH, 2);
            xrcShared = pd.createSharedReceiveQueue(Host.QUEUE_DEPTH, 2, domain, host.cq);
            Stream.of(
                            host.config(QueuePairType.RC),
                            host.config(QueuePairType.RC).sharedReceiveQueue(shared),
                            host.config(QueuePairType.UC),
                            host.config(QueuePairType.UD),
                            QueuePairConfig.xrcSend(host.cq),
                            QueuePairConfig.dcInitiator(host.cq))
                    .map(config -> config.maxSendRequests(Host.QUEUE_DEPTH)
                            .maxSendSges(2)
                            .maxInlineData(32))
                    .forEach(config -> host.add(pd.createQueuePair(configure.apply(config))));
            host.add(domain.createReceiveQueuePair());
            host.add(pd.createQueuePair(QueuePairConfig.dcTarget(host.cq, shared, Host.ACCESS_KEY)));
        }

        QueuePair qp(int index) {
            return host.queuePairs.get(index);
        }

        /** Returns the place of the peer's queue pair that one of these talks to. */
        static int partnerOf(int index) {
            return index < XRC_SEND ? index : index < SENDERS ? index + 2 : index - 2;
        }

        private void connect(Side other) {
            peer = other;
            handle = host.pd.createAddressHandle(AddressVector.of(other.host.device.gid(), 0));
            for (int index : new int[] {RC, RC_ON_SRQ, UC, XRC_SEND, XRC_RECEIVE}) {
                QueuePairAttributes attributes = new QueuePairAttributes();
                if (index == RC_ON_SRQ) {
                    // This one wraps its PSNs at once, and soon runs out of read depth and of retries.
                    attributes
                            .sendPsn(0xFFFFFE)
                            .receivePsn(0xFFFFFE)
                            .rnrRetry(1)
                            .retryCount(1);
                    attributes.initiatorDepth(2).responderResources(2);
                }
                qp(index).connect(other.qp(partnerOf(index)).endpoint(), attributes);
            }
            Stream.of(UD, DC_INITIATOR, DC_TARGET).forEach(index -> qp(index).activate());
            qp(UD).attachMulticast(GROUP);
            host.memory.openWindow(qp(RC));
            postReceives();
            postReceives();
        }

        void postReceives() {
            Stream.of(RC, UC, UD).forEach(index -> qp(index).tryPostReceive(host.receive()));
            shared.tryPostReceive(host.receive());
            xrcShared.tryPostReceive(host.receive());
        }

        /** Posts a request, with the destination that its queue pair needs. */
        void post(int index, SendRequest request) {
            if (index == UD) {
                request.to(handle, peer.qp(UD).number(), End.QUEUE_KEY);
            } else if (index == XRC_SEND) {
                request.remoteSrq(peer.xrcShared.number());
            } else if (index == DC_INITIATOR) {
                request.toTarget(handle, peer.qp(DC_TARGET).number(), Host.ACCESS_KEY);
            }
            host.post(qp(index), request);
        }

        void multicast(SendRequest request) {
            AddressHandle group = host.pd.createAddressHandle(AddressVector.of(GROUP, 0));
            host.post(qp(UD), request.to(group, SendRequest.MULTICAST_QUEUE_PAIR, End.QUEUE_KEY));
        }

        long[] queuePairNumbers() {
            return host.queuePairs.stream().mapToLong(QueuePair::number).toArray();
        }
    }

    Fabric(Input input, boolean withMargins, UnaryOperator<QueuePairConfig> configure) {
        Side first = new Side(new Host(recorded.simulation.open(SPEC), input.secret(), withMargins), configure);
        Side second = new Side(new Host(recorded.simulation.open(SPEC), input.secret(), false), configure);
        sides = List.of(first, second);
        first.connect(second);
        second.connect(first);
        near = new SimulatedEnd(first.host.device);
        far = new SimulatedEnd(recorded.simulation.open(SPEC));
        assertDoesNotThrow(() -> near.connect(far));
        recorded.simulation.onPacket(packet -> first.host.memory.assertNoSecretIn(packet.bytes()));
    }

    void partition() {
        recorded.simulation.partition(sides.get(0).host.device, sides.get(1).host.device);
    }

    /** Lets a trip, a few trips, an RNR wait or an ACK timeout pass. */
    void pass(Input input) {
        recorded.livelockGuard.pass(input.oneOf(5_000, 40_000, 1_000_000, 12_000_000));
        if (input.oneIn(8)) {
            // A request that waits for a receive would be sent thousands of times.
            partition();
            recorded.livelockGuard.pass(input.oneOf(600_000_000, 8_000_000_000L));
            recorded.simulation.heal();
        }
    }

    /** Makes the checks, and returns the requests that never completed. */
    Set<Long> finish() {
        recorded.simulation.heal();
        recorded.livelockGuard.pass(200_000);
        assertDoesNotThrow(() -> near.transfer(far, 300));
        assertDoesNotThrow(() -> far.transfer(near, 300));
        Set<Long> unfinished = new HashSet<>();
        for (Side side : sides) {
            unfinished.addAll(side.host.flush());
            side.host.memory.assertIntact();
        }
        return unfinished;
    }

    @Override
    public void close() {
        recorded.close();
    }
}
