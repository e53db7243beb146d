package io.softverbs.provider.iwarp;

import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.StreamNetwork;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * A listening port. Streams whose request is not yet whole are half open, and when there are too many the oldest is
 * dropped. A request that finds the backlog full of unanswered ones is rejected.
 */
final class MpaListener implements StreamNetwork.Listener {
    static final int MAX_HALF_OPEN = 1024;

    private final IwarpPort port;
    private final int backlog;
    private final Function<Mpa.Request, Mpa.Observer> requests;
    private final Set<MpaResponder> halfOpen = new LinkedHashSet<>();
    private final Set<MpaResponder> unanswered = new HashSet<>();
    private final StreamNetwork.Listener listener;

    MpaListener(
            IwarpPort port,
            StreamNetwork network,
            int number,
            int backlog,
            Function<Mpa.Request, Mpa.Observer> requests) {
        this.port = port;
        this.backlog = backlog > 0 ? backlog : MAX_HALF_OPEN;
        this.requests = requests;
        listener = network.listen(number, MAX_HALF_OPEN, this::onStream);
    }

    private void onStream(ByteStream stream) {
        if (halfOpen.size() == MAX_HALF_OPEN) {
            MpaResponder oldest = halfOpen.iterator().next();
            oldest.failBecausePeer("was the oldest of " + MAX_HALF_OPEN + " that are half open");
            oldest.stream.close();
        }
        halfOpen.add(new MpaResponder(port, stream, this));
    }

    void onRequest(MpaResponder responder) {
        halfOpen.remove(responder);
        if (unanswered.size() < backlog) {
            unanswered.add(responder);
            responder.offerTo(requests);
        } else {
            port.hca
                    .log()
                    .warn("port " + port() + " rejected a request because its backlog of " + backlog + " is full");
            responder.reject(new byte[0]);
        }
    }

    /** Stops counting a stream that was answered or has ended. */
    void forget(MpaResponder responder) {
        halfOpen.remove(responder);
        unanswered.remove(responder);
    }

    @Override
    public int port() {
        return listener.port();
    }

    @Override
    public void close() {
        listener.close();
        for (MpaResponder responder : List.copyOf(halfOpen)) {
            responder.close();
        }
    }
}
