package io.softverbs.provider.roce;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.Peer;
import java.util.HashMap;
import java.util.Map;

/** The congestion windows of a port, one for each peer. Unused ones stay for a while, since a DC initiator comes back. */
final class CongestionWindows {

    private static final int MAX_UNUSED = 1024;

    private final Engine engine;
    private final LinkTraits traits;
    private final Map<Peer, CongestionWindow> windows = new HashMap<>();
    private int unused;

    CongestionWindows(Engine engine, LinkTraits traits) {
        this.engine = engine;
        this.traits = traits;
    }

    CongestionWindow.Share join(Peer peer, Qp qp) {
        CongestionWindow window = windows.get(peer);
        if (window == null) {
            window = new CongestionWindow(engine, traits);
            windows.put(peer, window);
        } else if (window.isUnused()) {
            unused--;
        }
        return window.join(qp);
    }

    void leave(CongestionWindow.Share share) {
        share.leave();
        if (share.window().isUnused() && ++unused > MAX_UNUSED) {
            windows.values().removeIf(CongestionWindow::isUnused);
            unused = 0;
        }
    }
}
