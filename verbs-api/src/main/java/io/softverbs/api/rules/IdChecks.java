package io.softverbs.api.rules;

import static io.softverbs.api.rules.Checks.invalid;

import io.softverbs.api.Errno;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.TransportType;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What every connection manager refuses in the arguments of an id's verbs. */
public final class IdChecks {
    /** The Q_Key of the UDP port space. */
    public static final int QUEUE_KEY = 0x01234567;

    /** The read depth that a client offers unless it is told another. */
    public static final int USUAL_DEPTH = 16;

    private static final int DEFAULT_BACKLOG = 1024;
    private static final int MAX_BACKLOG = 65_536;

    private IdChecks() {}

    /** Returns how many requests may wait at a listener that was given this backlog. */
    public static int backlog(int given) {
        Checks.range("the backlog", given, 0, Integer.MAX_VALUE);
        return given == 0 ? DEFAULT_BACKLOG : Math.min(given, MAX_BACKLOG);
    }

    public static QueuePairType typeIn(PortSpace space) {
        return space == PortSpace.TCP ? QueuePairType.RC : QueuePairType.UD;
    }

    /** Throws EINVAL unless an id, whose queue pair so far is {@code existing}, can have such a queue pair. */
    public static void checkQueuePair(
            ConnectionId id, @Nullable Object existing, ProtectionDomain domain, QueuePairConfig config) {
        if (existing != null) {
            throw invalid("the id has its one queue pair already, " + existing);
        }
        if (!domain.device().equals(id.device())) {
            throw invalid("the protection domain is on " + domain.device().name() + ", but the id on "
                    + id.device().name());
        }
        if (config.type() != typeIn(id.portSpace())) {
            throw invalid("the " + id.portSpace() + " port space takes " + typeIn(id.portSpace()) + " queue pairs, not "
                    + config.type());
        }
    }

    /** Returns the attributes of a move that needs no peer: any of UD's, or RC's to INIT. */
    public static QueuePairAttributes attributesWithoutPeer(PortSpace space, QueuePairState state, int port) {
        QueuePairAttributes attributes = new QueuePairAttributes().state(state);
        if (state == QueuePairState.INIT) {
            attributes.partitionKeyIndex(0).port(port);
            return space == PortSpace.UDP ? attributes.queueKey(QUEUE_KEY) : attributes.access(Set.of());
        }
        return state == QueuePairState.RTS ? attributes.sendPsn(0) : attributes;
    }

    /** Throws EINVAL if a parameter other than the depths and the private data is out of range. */
    public static void checkParameters(ConnectionParameters given, boolean connects) {
        if (connects) {
            Checks.range("retry_count", given.retryCount(), 0, 7);
            Checks.range("the ACK timeout", given.ackTimeout(), 0, 31);
        }
        Checks.range("rnr_retry_count", given.rnrRetry(), 0, 7);
        Checks.range("min_rnr_timer", given.minRnrTimer(), 0, 31);
        Checks.range("the traffic class", given.trafficClass(), 0, 0xFF);
        Duration timeout = given.timeout();
        if (timeout != null && (timeout.isNegative() || timeout.isZero())) {
            throw invalid("the timeout is " + timeout + "; it must be positive");
        }
    }

    /** Returns the depth to use, which is {@code usual} within the limit if none was given. */
    public static int depth(String name, int given, int usual, int limit) {
        if (given == ConnectionParameters.DEFAULT_DEPTH) {
            return Math.min(usual, limit);
        }
        Checks.range(name, given, 0, limit);
        return given;
    }

    public static void checkPrivateData(ConnectionId id, String verb, byte[] privateData, int limit) {
        if (privateData.length > limit) {
            throw invalid("the private data has " + privateData.length + " bytes, but " + verb + " carries at most "
                    + limit + " in the " + id.portSpace() + " port space of "
                    + id.device().name());
        }
    }

    public static void checkGroup(PortSpace space, InetAddress group) {
        if (space != PortSpace.UDP) {
            throw invalid("only an id in the UDP port space has multicast groups");
        }
        if (!group.isMulticastAddress()) {
            throw invalid(group.getHostAddress() + " is not a multicast address");
        }
    }

    public static VerbsException joinedAlready(InetAddress group) {
        return new VerbsException(Errno.EADDRINUSE, "the id has joined " + group.getHostAddress() + " already");
    }

    public static VerbsException notJoined(InetAddress group) {
        return new VerbsException(Errno.EADDRNOTAVAIL, "the id has not joined " + group.getHostAddress());
    }

    public static ServiceAddress requireLocal(@Nullable ServiceAddress local) {
        if (local == null) {
            throw invalid("the id has no port yet; bind, listen or resolveAddress gives one");
        }
        return local;
    }

    public static ServiceAddress requireRemote(@Nullable ServiceAddress remote, IdState state) {
        if (remote == null) {
            throw new VerbsException(Errno.ENOTCONN, "the id has no peer: it " + state.description);
        }
        return remote;
    }

    public static VerbsException noQueuePair() {
        return invalid("there is no queue pair; call createQueuePair first");
    }

    /** Returns the refusal of a connect or accept whose queue pair, the id's own or that of a number, is not open. */
    public static VerbsException nothingToOffer(boolean own, int given, String device) {
        if (own) {
            return new VerbsException(Errno.ENOENT, "the id's queue pair is closed");
        }
        return invalid(
                given == 0
                        ? "the id has no queue pair; call createQueuePair, or name one in the parameters"
                        : device + " has no QP 0x" + Integer.toHexString(given));
    }

    /** Throws EINVAL unless an id can offer this queue pair to its peer. */
    public static void checkOffered(PortSpace space, TransportType transport, Movable qp, boolean own) {
        if (qp.type() != typeIn(space)) {
            throw invalid(qp + " is of type " + qp.type() + ", which the " + space + " port space does not take");
        }
        boolean movedByManager = space == PortSpace.TCP && (own || transport == TransportType.IWARP);
        if (movedByManager && qp.state().compareTo(QueuePairState.INIT) > 0) {
            throw invalid(qp + " is in " + qp.state() + "; to be connected it must be in INIT");
        }
    }

    public static void checkHasAttributes(QueuePairState state) {
        if (state != QueuePairState.INIT && state != QueuePairState.RTR && state != QueuePairState.RTS) {
            throw invalid("there are attributes for INIT, RTR and RTS, not for " + state);
        }
    }

    public static VerbsException noAttributesOnIwarp(QueuePairState state) {
        return invalid("iWARP has no attributes for " + state + ": the connection moves the queue pair");
    }

    public static VerbsException establishedAlready(@Nullable ServiceAddress remote) {
        return new VerbsException(Errno.EISCONN, "the connection with " + remote + " is established already");
    }

    public static VerbsException tooManyEvents(int limit) {
        return new VerbsException(Errno.ENOMEM, "the id has " + limit + " events that wait to be fetched, its limit");
    }

    public static VerbsException channelInUse(int ids) {
        return new VerbsException(
                Errno.EBUSY, "the event channel is still used by " + ids + (ids == 1 ? " id" : " ids"));
    }
}
