package io.softverbs.provider.driver;

import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.rules.SendChecks;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.LastPost;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.WqeOpcode;

/** Posts to a send queue. {@link SendChecks} decides whether a request may go in, and a {@link WqeEncoder} writes it. */
final class SendPoster extends Poster<SendRequest> {
    private final Qp qp;
    private final Engine engine;
    private final SendRing ring;
    private final QueuePairConfig config;
    private final WqeEncoder encoder;
    private final boolean crossChannel;
    private final boolean gathers;
    private final boolean signalsAll;
    private final LastPost lastPost;

    private final SendChecks checks;

    /** {@code windows} is the type of window that its requests bind, since each type has its own verb. */
    SendPoster(
            Resource owner,
            Qp qp,
            PdHandle domain,
            QueuePairConfig config,
            QueueSizes sizes,
            MemoryWindow.Type windows) {
        super(owner, qp.sendQueue.ring);
        this.qp = qp;
        this.config = config;
        engine = owner.engine;
        ring = qp.sendQueue.ring;
        checks = new SendChecks(owner.device, qp, config, sizes);
        signalsAll = config.has(QueuePairConfig.Flag.SIGNAL_ALL);
        lastPost = qp.sendQueue.lastPost;
        encoder = new WqeEncoder(qp, domain, sizes, checks, signalsAll, windows);
        crossChannel = config.has(QueuePairConfig.Flag.CROSS_CHANNEL);
        gathers = qp.port.traits().gathers();
    }

    void selectRuleSet(int id) {
        encoder.ruleSet = id;
    }

    @Override
    boolean post(SendRequest first, boolean wholeOrNothing) {
        if (!crossChannel) {
            return super.post(first, wholeOrNothing);
        }
        // Waits and enables keep their bases in objects that other queue pairs share.
        owner.device.lock();
        try {
            return super.post(first, wholeOrNothing);
        } finally {
            engine.unlock();
        }
    }

    @Override
    void append(SendRequest request) {
        WqeOpcode operation = WqeOpcode.of(checks.check(request));
        int ordinal = ring.postedRequests();
        encoder.append(request, operation);
        lastPost.record(signalsAll || request.isSignaled());
        owner.observer.onSendPosted(qp, config, ordinal, operation, request);
    }

    /** An idle queue sends at once. While packets are in flight, posts gather until the next poll, to share a system call. */
    @Override
    void notifyDevice() {
        if (gathers && ring.isDeviceBusy()) {
            engine.signal(qp);
        } else {
            engine.submit(qp);
        }
    }

    @Override
    void checkState() {
        QueuePairState state = qp.state();
        if (state == QueuePairState.RTS) {
            return;
        }
        owner.requireOpen();
        checks.checkState(state);
    }

    @Override
    VerbsException full() {
        return checks.full();
    }
}
