package io.softverbs.examples.simulate;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.WorkCompletion;
import java.nio.ByteBuffer;

/**
 * What a receive completion and its buffer show.
 *
 * @param value the immediate or the invalidated key, as the flags say
 * @param payload empty for a write with an immediate
 */
record ReceivedMessage(CompletionOpcode opcode, long length, int flags, int value, ByteBuffer payload) {
    static ReceivedMessage ofSend(byte[] payload, int flags, int value) {
        return new ReceivedMessage(CompletionOpcode.RECEIVE, payload.length, flags, value, ByteBuffer.wrap(payload));
    }

    static ReceivedMessage ofWrite(int length, int immediate) {
        return new ReceivedMessage(
                CompletionOpcode.RECEIVE_RDMA_WITH_IMM,
                length,
                WorkCompletion.FLAG_IMMEDIATE,
                immediate,
                ByteBuffer.allocate(0));
    }

    @Override
    public String toString() {
        return opcode + " of " + length + " bytes (hash " + payload.hashCode() + "), flags " + flags + ", value "
                + value;
    }
}
