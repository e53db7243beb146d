package io.softverbs.provider.cm;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Engine;
import java.time.Duration;
import java.util.Locale;

/**
 * The checked form of {@link ConnectionParameters}, with the defaults filled in.
 *
 * @param extendable whether a busy peer may ask for more time
 */
record Offer(
        byte[] privateData,
        int responderResources,
        int initiatorDepth,
        int retryCount,
        int rnrRetry,
        int ackTimeout,
        int queuePairNumber,
        long timeoutNanos,
        boolean extendable) {
    static final long DEFAULT_TIMEOUT_NANOS = 10_000_000_000L;
    private static final int USUAL_DEPTH = 16;

    /** Checks what an id gives to connect, or to accept its request, or throws EINVAL. */
    static Offer of(CmId id, CmProtocol.Step step, ConnectionParameters given) {
        Manager manager = id.manager;
        boolean connects = step == CmProtocol.Step.CONNECT;
        if (connects) {
            Checks.range("retry_count", given.retryCount(), 0, 7);
            Checks.range("the ACK timeout", given.ackTimeout(), 0, 31);
        }
        Checks.range("rnr_retry_count", given.rnrRetry(), 0, 7);
        Duration timeout = given.timeout();
        if (timeout != null && (timeout.isNegative() || timeout.isZero())) {
            throw new VerbsException(Errno.EINVAL, "the timeout is " + timeout + "; it must be positive");
        }
        return new Offer(
                checkPrivateData(id, step, given.privateData()),
                depth(
                        "responder_resources",
                        given.responderResources(),
                        connects ? USUAL_DEPTH : id.requestedResources,
                        manager.maxResponderResources()),
                depth(
                        "initiator_depth",
                        given.initiatorDepth(),
                        connects ? USUAL_DEPTH : id.requestedDepth,
                        manager.maxInitiatorDepth()),
                given.retryCount(),
                given.rnrRetry(),
                given.ackTimeout(),
                connects && id.space == PortSpace.UDP ? 0 : id.queuePair.numberToOffer(given.queuePairNumber()),
                timeout == null ? DEFAULT_TIMEOUT_NANOS : Engine.nanos(timeout),
                timeout == null);
    }

    static byte[] checkPrivateData(CmId id, CmProtocol.Step step, byte[] privateData) {
        int limit = id.manager.carrier.privateDataLimit(id.space, step);
        if (privateData.length > limit) {
            throw new VerbsException(
                    Errno.EINVAL,
                    "the private data has " + privateData.length + " bytes, but "
                            + step.name().toLowerCase(Locale.ROOT) + " carries at most " + limit + " in the "
                            + id.space + " port space of " + id.manager.hca.name());
        }
        return privateData;
    }

    private static int depth(String name, int given, int usual, int limit) {
        if (given == ConnectionParameters.DEFAULT_DEPTH) {
            return Math.min(usual, limit);
        }
        Checks.range(name, given, 0, limit);
        return given;
    }
}
