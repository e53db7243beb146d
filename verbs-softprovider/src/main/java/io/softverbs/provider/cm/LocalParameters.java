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
 * The {@link ConnectionParameters} that this side gave to connect or accept, checked and with the defaults filled in.
 *
 * @param extendable whether a busy peer may ask for more time, with an MRA
 */
record LocalParameters(
        byte[] privateData,
        int responderResources,
        int initiatorDepth,
        int retryCount,
        int rnrRetry,
        int ackTimeout,
        int minRnrTimer,
        int trafficClass,
        int queuePairNumber,
        long timeoutNanos,
        boolean extendable) {
    static final long DEFAULT_TIMEOUT_NANOS = 10_000_000_000L;
    private static final int DEFAULT_DEPTH = 16;

    /** Checks what an id gives to connect, or to accept its request, or throws EINVAL. */
    static LocalParameters of(CmId id, CmProtocol.Step step, ConnectionParameters given) {
        ConnectionManager manager = id.manager;
        boolean connects = step == CmProtocol.Step.CONNECT;
        if (connects) {
            Checks.range("retry_count", given.retryCount(), 0, 7);
            Checks.range("the ACK timeout", given.ackTimeout(), 0, 31);
        }
        Checks.range("rnr_retry_count", given.rnrRetry(), 0, 7);
        Checks.range("min_rnr_timer", given.minRnrTimer(), 0, 31);
        Checks.range("the traffic class", given.trafficClass(), 0, 255);
        Duration timeout = given.timeout();
        if (timeout != null && (timeout.isNegative() || timeout.isZero())) {
            throw new VerbsException(Errno.EINVAL, "the timeout is " + timeout + "; it must be positive");
        }
        return new LocalParameters(
                checkPrivateData(id, step, given.privateData()),
                depth(
                        "responder_resources",
                        given.responderResources(),
                        connects ? DEFAULT_DEPTH : id.requestedResources,
                        manager.maxResponderResources()),
                depth(
                        "initiator_depth",
                        given.initiatorDepth(),
                        connects ? DEFAULT_DEPTH : id.requestedDepth,
                        manager.maxInitiatorDepth()),
                given.retryCount(),
                given.rnrRetry(),
                given.ackTimeout(),
                given.minRnrTimer(),
                given.trafficClass(),
                connects && id.space == PortSpace.UDP ? 0 : id.queuePair.numberForPeer(given.queuePairNumber()),
                timeout == null ? DEFAULT_TIMEOUT_NANOS : Engine.nanos(timeout),
                timeout == null);
    }

    static byte[] checkPrivateData(CmId id, CmProtocol.Step step, byte[] privateData) {
        int limit = id.manager.protocol.privateDataLimit(id.space, step);
        if (privateData.length > limit) {
            throw new VerbsException(
                    Errno.EINVAL,
                    "the private data has " + privateData.length + " bytes, but "
                            + step.name().toLowerCase(Locale.ROOT) + " carries at most " + limit + " in the "
                            + id.space + " port space of " + id.manager.hca.name());
        }
        return privateData;
    }

    private static int depth(String name, int given, int byDefault, int limit) {
        if (given == ConnectionParameters.DEFAULT_DEPTH) {
            return Math.min(byDefault, limit);
        }
        Checks.range(name, given, 0, limit);
        return given;
    }
}
