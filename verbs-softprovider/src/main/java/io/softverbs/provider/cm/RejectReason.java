package io.softverbs.provider.cm;

import io.softverbs.api.cm.ConnectionEvent;

/** Why a REJ refuses a connection. */
enum RejectReason {
    NO_RESOURCES(3, "it has run out of resources"),
    TIMEOUT(4, "it has given up waiting"),
    NO_LISTENER(ConnectionEvent.NO_LISTENER, "nothing listens on that port"),
    BAD_TRANSPORT(9, "it does not serve that type of queue pair"),
    STALE(10, "it has no such connection, or takes this one for the remains of an old one"),
    BAD_GID(12, "the addresses in the request are not those of its packet"),
    BAD_MTU(26, "it cannot use the path MTU"),
    REFUSED(ConnectionEvent.REFUSED, "the application refused it, or has too many requests waiting");

    final int code;
    final String text;

    RejectReason(int code, String text) {
        this.code = code;
        this.text = text;
    }

    static String describe(int code) {
        for (RejectReason reason : values()) {
            if (reason.code == code) {
                return reason.text;
            }
        }
        return "it gave the reason " + code;
    }
}
