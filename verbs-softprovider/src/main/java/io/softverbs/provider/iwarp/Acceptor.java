package io.softverbs.provider.iwarp;

import io.softverbs.api.Errno;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.StreamNetwork;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * A listening port. Streams whose request is not yet whole are half open, and when there are too many the oldest makes
 * room. A request that finds the backlog full of unanswered ones is rejected.
 */
final class Acceptor implements StreamNetwork.Listener {
    static final int MAX_HALF_OPEN = 1024;

    private final IwarpPort port;
    private final int backlog;
    private final Function<Mpa.Session, Mpa.Observer> requests;
    private final Set<MpaHandshake> halfOpen = new LinkedHashSet<>();
    private final Set<MpaHandshake> unanswered = new HashSet<>();
    private final StreamNetwork.Listener listener;

    Acceptor(
            IwarpPort port,
            StreamNetwork network,
            int number,
            int backlog,
            Function<Mpa.Session, Mpa.Observer> requests) {
        this.port = port;
        this.backlog = backlog > 0 ? backlog : MAX_HALF_OPEN;
        this.requests = requests;
        listener = network.listen(number, MAX_HALF_OPEN, this::onStream);
    }

    private void onStream(ByteStream stream) {
        if (halfOpen.size() == MAX_HALF_OPEN) {
            MpaHandshake oldest = halfOpen.iterator().next();
            oldest.fail(
                    Errno.ECONNRESET,
                    "the peer at " + IwarpPort.show(oldest.remoteAddress()) + " was the oldest of " + MAX_HALF_OPEN
                            + " that are half open");
            oldest.wire.close();
        }
        halfOpen.add(new MpaHandshake(port, stream, this));
    }

    void onRequest(MpaHandshake handshake) {
        halfOpen.remove(handshake);
        if (unanswered.size() < backlog) {
            unanswered.add(handshake);
            handshake.offerTo(requests);
        } else {
            port.hca
                    .log()
                    .warn("port " + port() + " rejected a request because its backlog of " + backlog + " is full");
            handshake.reject(new byte[0]);
        }
    }

    /** Takes a stream that was answered or has ended off the books. */
    void forget(MpaHandshake handshake) {
        halfOpen.remove(handshake);
        unanswered.remove(handshake);
    }

    @Override
    public int port() {
        return listener.port();
    }

    @Override
    public void close() {
        listener.close();
        for (MpaHandshake handshake : List.copyOf(halfOpen)) {
            handshake.close();
        }
    }
}
