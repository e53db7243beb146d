package io.softverbs.api.rules;

import io.softverbs.api.QueuePairState;
import io.softverbs.api.cm.ServiceAddress;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Where a connection manager's id is in the order of its calls. */
public enum IdState {
    IDLE("has resolved no address and does not listen"),
    ADDRESS_RESOLVED("has resolved its address but not its route"),
    ROUTE_RESOLVED("has resolved its route but not begun to connect"),
    LISTENING("is listening"),
    CONNECTING("is connecting"),
    RESPONDED("has a CONNECT_RESPONSE to answer"),
    REQUESTED("has a request to answer"),
    WITHDRAWN("has been left by its peer"),
    ACCEPTED("has accepted and waits for its peer"),
    ESTABLISHED("is connected"),
    DISCONNECTING("is disconnecting"),
    DISCONNECTED("is disconnected"),
    FAILED("failed to connect"),
    ANSWERED("has given or got its answer"),
    CLOSED("is closed");

    /** Completes the words "an id that". */
    public final String description;

    IdState(String description) {
        this.description = description;
    }

    /** Throws EINVAL unless this is one of the states in which a verb may be called, of which the first is the usual. */
    public void require(String verb, IdState... allowed) {
        if (!Arrays.asList(allowed).contains(this)) {
            throw Checks.invalid(verb + " is out of order: it needs an id that " + allowed[0].description
                    + ", but this one " + description);
        }
    }

    public void requireRoomForQueuePair() {
        require("createQueuePair", IDLE, ADDRESS_RESOLVED, ROUTE_RESOLVED, REQUESTED, WITHDRAWN);
    }

    /** Throws EINVAL unless the peer has said enough for a queue pair to move to a state. */
    public void requireTerms(QueuePairState state) {
        require("attributesFor(" + state + ")", REQUESTED, RESPONDED, ACCEPTED, ESTABLISHED);
    }

    /** Throws EINVAL unless there is or was a connection to end. */
    public void requireConnection() {
        require("disconnect", ACCEPTED, ESTABLISHED, DISCONNECTING, DISCONNECTED, WITHDRAWN, FAILED);
    }

    /** Describes an id that is in this state. */
    public String describe(@Nullable ServiceAddress local, @Nullable ServiceAddress remote) {
        return "id" + (local == null ? "" : " at " + local) + (remote == null ? "" : " to " + remote) + " that "
                + description;
    }
}
