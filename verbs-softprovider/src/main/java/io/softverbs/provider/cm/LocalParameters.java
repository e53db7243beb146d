package io.softverbs.provider.cm;

import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.rules.IdChecks;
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

    /** Checks what an id gives to connect, or to accept its request, or throws EINVAL. */
    static LocalParameters of(CmId id, CmProtocol.Step step, ConnectionParameters given) {
        ConnectionManager manager = id.manager;
        boolean connects = step == CmProtocol.Step.CONNECT;
        IdChecks.checkParameters(given, connects);
        Duration timeout = given.timeout();
        return new LocalParameters(
                checkPrivateData(id, step, given.privateData()),
                IdChecks.depth(
                        "responder_resources",
                        given.responderResources(),
                        connects ? IdChecks.USUAL_DEPTH : id.requestedResources,
                        manager.maxResponderResources()),
                IdChecks.depth(
                        "initiator_depth",
                        given.initiatorDepth(),
                        connects ? IdChecks.USUAL_DEPTH : id.requestedDepth,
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
        IdChecks.checkPrivateData(id.handle, step.name().toLowerCase(Locale.ROOT), privateData, limit);
        return privateData;
    }
}
