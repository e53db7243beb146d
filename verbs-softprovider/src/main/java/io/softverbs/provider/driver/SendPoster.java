package io.softverbs.provider.driver;

import io.softverbs.api.Capability;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.engine.Checks;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.hca.Calc;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.ring.SendRing;
import io.softverbs.provider.ring.WqeOpcode;

/** Posts to a send queue. It decides whether each request may go in, and a {@link WqeEncoder} writes it. */
final class SendPoster extends Poster<SendRequest> {
    private static final int IMMEDIATE = SendRequest.Field.IMMEDIATE.bit();
    private static final int INVALIDATE = SendRequest.Field.INVALIDATE.bit();
    private static final int CALC = SendRequest.Field.CALC.bit();
    private static final int ADVANCE_BASE = SendRequest.Field.ADVANCE_BASE.bit();

    private final Qp qp;
    private final Engine engine;
    private final SendRing ring;
    private final QueuePairConfig config;
    private final WqeEncoder encoder;
    private final boolean crossChannel;
    private final boolean gathers;

    private final int maxEntries;
    private final int maxReadEntries;

    /** The field that names the destination on this type of queue pair, or 0. */
    private final int destinationField;

    /** A bit for each operation that can be posted. */
    private final int postable;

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
        encoder = new WqeEncoder(qp, domain, sizes, config.has(QueuePairConfig.Flag.SIGNAL_ALL), windows);
        crossChannel = config.has(QueuePairConfig.Flag.CROSS_CHANNEL);
        gathers = qp.port.traits().gathers();
        maxEntries = sizes.maxSendSges();
        int readLimit = owner.device.limit(Limit.MAX_SGE_RD);
        maxReadEntries = readLimit < owner.device.limit(Limit.MAX_SGE) ? Math.min(readLimit, maxEntries) : maxEntries;
        destinationField = switch (qp.type) {
            case UD -> SendRequest.Field.DATAGRAM_DESTINATION.bit();
            case DC_INITIATOR -> SendRequest.Field.DC_TARGET.bit();
            case XRC_SEND -> SendRequest.Field.REMOTE_SRQ.bit();
            default -> 0;
        };
        postable = findPostable();
    }

    private int findPostable() {
        int bits = 0;
        for (WqeOpcode operation : WqeOpcode.values()) {
            if ((operation.capability == null || owner.device.supports(operation.capability))
                    && (config.operations().isEmpty() || config.operations().contains(operation.opcode))
                    && (crossChannel || operation.kind != WqeOpcode.Kind.CROSS_CHANNEL)) {
                bits |= 1 << operation.ordinal();
            }
        }
        return bits;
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
        WqeOpcode operation = check(request);
        int ordinal = ring.postedRequests();
        encoder.append(request, operation);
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
        if (state.compareTo(QueuePairState.RTS) < 0) {
            throw Checks.invalid(
                    qp + " is in " + state + "; sends can be posted from RTS onwards, so connect it first");
        }
    }

    @Override
    VerbsException full() {
        return new VerbsException(
                Errno.ENOMEM,
                "the send queue of " + qp + " is full with its " + ring.capacity()
                        + " requests (max_send_wr); slots return only when a completion is polled, its own or a later one of this"
                        + " queue, so signal some requests and poll");
    }

    /** Returns the operation of a request, or throws unless its fields and entries suit it and this queue pair. */
    private WqeOpcode check(SendRequest request) {
        Opcode opcode = request.opcode();
        if (opcode == null) {
            throw Checks.invalid("it has no opcode; choose one with send(), write(), read() or the like");
        }
        WqeOpcode operation = WqeOpcode.of(opcode);
        if ((postable & (1 << operation.ordinal())) == 0) {
            throw unpostable(operation);
        }
        int usual = destinationField | (operation.hasImmediate() ? IMMEDIATE : 0);
        if (request.fieldMask() != usual) {
            checkFields(request, operation, usual);
        }
        int entries = request.sgeCount();
        if (entries > 1 || operation.isLocal) {
            checkEntries(entries, operation);
        }
        if (request.isInline() && (!operation.allowsInline() || request.has(SendRequest.Field.CALC))) {
            throw Checks.invalid(
                    "INLINE is for sends and writes, not for " + (operation.allowsInline() ? "calc" : opcode));
        }
        return operation;
    }

    private VerbsException unpostable(WqeOpcode operation) {
        if (operation.capability != null) {
            owner.device.require(operation.capability, operation.opcode.name());
        }
        return Checks.invalid(
                operation.kind == WqeOpcode.Kind.CROSS_CHANNEL && !crossChannel
                        ? operation.opcode + " needs a queue pair created with the flag CROSS_CHANNEL"
                        : operation.opcode + " is not among the operations that " + qp + " was created for, "
                                + config.operations());
    }

    private void checkFields(SendRequest request, WqeOpcode operation, int usual) {
        int allowed = usual
                | (operation == WqeOpcode.SEND_INVAL ? INVALIDATE : 0)
                | (operation.kind == WqeOpcode.Kind.CROSS_CHANNEL ? ADVANCE_BASE : 0)
                | (Calc.isPossible(operation, qp.type) ? CALC : 0);
        int stray = request.fieldMask() & ~allowed;
        if (stray != 0) {
            throw Checks.invalid("the field " + firstOf(stray) + " does not belong to " + operation.opcode
                    + " on a queue pair of type " + qp.type);
        }
        if ((destinationField & ~request.fieldMask()) != 0 && !operation.isLocal && operation.isLegalOn(qp.type)) {
            throw Checks.invalid(
                    "a request on a queue pair of type " + qp.type + " needs the field " + firstOf(destinationField));
        }
        if (request.has(SendRequest.Field.CALC)) {
            owner.device.require(Capability.CALC, "the field CALC");
            if (!crossChannel) {
                throw Checks.invalid("the field CALC needs a queue pair created with the flag CROSS_CHANNEL");
            }
        }
    }

    private static SendRequest.Field firstOf(int mask) {
        return SendRequest.Field.values()[Integer.numberOfTrailingZeros(mask)];
    }

    private void checkEntries(int entries, WqeOpcode operation) {
        if (operation.isLocal ? entries > 0 : operation.kind == WqeOpcode.Kind.ATOMIC) {
            throw Checks.invalid(operation.opcode + " takes " + (operation.isLocal ? "no SGE" : "one SGE")
                    + ", but it has " + entries);
        }
        int limit = operation == WqeOpcode.READ ? maxReadEntries : maxEntries;
        if (entries > limit) {
            throw new VerbsException(
                    Errno.ENOMEM,
                    "it has " + entries + " SGEs, over the limit of " + limit + " ("
                            + (limit < maxEntries ? "max_sge_rd" : "max_send_sge") + ") of " + qp);
        }
    }
}
