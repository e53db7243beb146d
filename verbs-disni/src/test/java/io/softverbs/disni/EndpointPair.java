package io.softverbs.disni;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.disni.RdmaActiveEndpoint;
import com.ibm.disni.RdmaActiveEndpointGroup;
import com.ibm.disni.RdmaEndpoint;
import com.ibm.disni.RdmaEndpointGroup;
import com.ibm.disni.RdmaPassiveEndpointGroup;
import com.ibm.disni.RdmaServerEndpoint;
import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.SVCPollCq;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A server and a client of one of DiSNI's two kinds of endpoint group, connected. */
final class EndpointPair implements AutoCloseable {
    private static final int POLL_MILLIS = 5;
    private static final int DEPTH = 16;

    final RdmaEndpointGroup<? extends RdmaEndpoint> group;
    final RdmaServerEndpoint<? extends RdmaEndpoint> listener;
    final DisniPeer client;
    final DisniPeer server;

    private static final class Active extends RdmaActiveEndpoint {
        final Queue<IbvWC> completions = new ConcurrentLinkedQueue<>();

        Active(RdmaActiveEndpointGroup<Active> group, RdmaCmId id, boolean serverSide) throws IOException {
            super(group, id, serverSide);
        }

        @Override
        public void dispatchCqEvent(IbvWC completion) {
            completions.add(completion.clone());
        }
    }

    private static final class Passive extends RdmaEndpoint {
        Passive(RdmaPassiveEndpointGroup<Passive> group, RdmaCmId id, boolean serverSide) throws IOException {
            super(group, id, serverSide);
        }
    }

    EndpointPair(boolean active) throws Exception {
        group = active ? activeGroup() : passiveGroup();
        listener = group.createServerEndpoint().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 4);
        FutureTask<RdmaEndpoint> accepted = new FutureTask<>(listener::accept);
        new Thread(accepted).start();
        RdmaEndpoint connecting = group.createEndpoint();
        connecting.connect(listener.getSrcAddr(), 1000);
        client = partyOf(connecting);
        server = partyOf(accepted.get());
    }

    private static RdmaEndpointGroup<Active> activeGroup() throws IOException {
        RdmaActiveEndpointGroup<Active> group = new RdmaActiveEndpointGroup<>(POLL_MILLIS, false, DEPTH, 1, 4 * DEPTH);
        group.init((id, serverSide) -> new Active(group, id, serverSide));
        return group;
    }

    private static RdmaEndpointGroup<Passive> passiveGroup() throws IOException {
        RdmaPassiveEndpointGroup<Passive> group = new RdmaPassiveEndpointGroup<>(POLL_MILLIS, DEPTH, 1, 2 * DEPTH);
        group.init((id, serverSide) -> new Passive(group, id, serverSide));
        return group;
    }

    private static DisniPeer partyOf(RdmaEndpoint endpoint) throws IOException {
        if (endpoint instanceof Active active) {
            return new DisniPeer(endpoint, active.completions::poll);
        }
        IbvWC[] results = {new IbvWC()};
        SVCPollCq poll = endpoint.getCqProvider().getCQ().poll(results, 1);
        return new DisniPeer(endpoint, () -> poll.execute().getPolls() == 1 ? results[0] : null);
    }

    /** Asks until the answer is neither null nor false. */
    static <T> T await(Callable<T> question) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
        T answer = question.call();
        while (answer == null || answer.equals(false)) {
            assertTrue(System.nanoTime() - deadline < 0, "waited in vain");
            LockSupport.parkNanos(100_000);
            answer = question.call();
        }
        return answer;
    }

    @Override
    public void close() throws IOException {
        try {
            // The group holds its own lock while it closes endpoints, so they are closed before it.
            client.endpoint.close();
            server.endpoint.close();
            group.close();
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }
}
