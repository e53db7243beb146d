package io.softverbs.ibverbs;

import io.softverbs.api.cm.ConnectionEvent;

/**
 * The requests of a listener that have not been answered. The kernel's backlog counts only those that have not been
 * fetched, and the device's thread fetches all.
 */
final class IdBacklog {
    private final IbvConnectionId listener;
    private int limit;
    private int unanswered;

    IdBacklog(IbvConnectionId listener) {
        this.listener = listener;
    }

    void setLimit(int newLimit) {
        limit = newLimit;
    }

    /** Hands a request to the application with an id of its own, or rejects it if too many wait. */
    void onRequest(KernelEvent event) {
        NativeId incoming = new NativeId(event.id());
        if (unanswered >= limit) {
            incoming.reject(new byte[0]);
            incoming.destroy();
            return;
        }
        unanswered++;
        IbvConnectionId created = new IbvConnectionId(listener.channel, listener.portSpace());
        created.setContext(listener.context());
        created.progress.beginAsRequest(incoming, event.parameters(), this);
        created.queuePair.readPath(incoming, event.parameters());
        String explanation = created.progress.remote + " asks to connect to " + listener.progress.local;
        listener.channel.add(new ConnectionEvent(
                ConnectionEvent.Type.CONNECT_REQUEST, created, listener, 0, event.parameters(), null, explanation));
    }

    void onAnswered() {
        unanswered--;
    }
}
