package io.softverbs.provider.ring;

import io.softverbs.api.QueuePairConfig;

/** How large the WQEs of a send queue can be, given its type, its operations and its LSO header. */
public final class SendLayout {
    // Over all its operations: the most bytes before the entries, the most before inline data, and the largest WQE
    // whose size does not depend on either.
    private int beforeEntries;
    private int beforeInline;
    private int fixed = Wqe.BLOCK;

    public SendLayout(QueuePairConfig config) {
        beforeEntries = WqeOpcode.SEND.overhead(config.type(), 0);
        beforeInline = beforeEntries;
        for (WqeOpcode operation : WqeOpcode.values()) {
            boolean named = config.operations().isEmpty() || config.operations().contains(operation.opcode);
            if (named && operation.isLegalOn(config.type())) {
                include(operation, config);
            }
        }
    }

    private void include(WqeOpcode operation, QueuePairConfig config) {
        int overhead = operation.overhead(config.type(), config.maxLsoHeader());
        if (operation.isLocal || operation.kind == WqeOpcode.Kind.ATOMIC) {
            fixed = Math.max(fixed, overhead + (operation.isLocal ? 0 : Wqe.SEGMENT));
        } else if (operation != WqeOpcode.TSO || config.maxLsoHeader() > 0) {
            beforeEntries = Math.max(beforeEntries, overhead);
            beforeInline = Math.max(beforeInline, operation.allowsInline() ? overhead : 0);
        }
    }

    /** Returns the bytes, in whole blocks, that the largest WQE takes. */
    public int wqeBytes(int entries, int inline) {
        int withEntries = beforeEntries + Wqe.SEGMENT * Math.max(entries, 1);
        int withInline = beforeInline + Wqe.alignToSegment(Wqe.INLINE_DATA + inline);
        return Wqe.BLOCK * Wqe.blocks(Math.max(fixed, Math.max(withEntries, withInline)));
    }

    public int entriesIn(int wqeBytes) {
        return (Math.min(wqeBytes, Wqe.MAX_BYTES) - beforeEntries) / Wqe.SEGMENT;
    }

    public int inlineIn(int wqeBytes) {
        return Math.min(wqeBytes, Wqe.MAX_BYTES) - beforeInline - Wqe.INLINE_DATA;
    }
}
