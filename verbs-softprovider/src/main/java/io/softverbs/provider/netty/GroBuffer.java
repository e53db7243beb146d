package io.softverbs.provider.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledDirectByteBuf;

/**
 * The buffer that an epoll channel reads into. Netty would slice what GRO joined into one message for each segment,
 * which is a sixth of the cost of receiving small packets. This notes the size of the first slice and hands over all
 * the bytes as that slice. If Netty sliced in another way, the segments would merely come one by one.
 */
final class GroBuffer extends UnpooledDirectByteBuf {
    private final Datagram inbox;

    GroBuffer(Datagram inbox) {
        super(UnpooledByteBufAllocator.DEFAULT, inbox.buffer.clear(), inbox.buffer.capacity());
        this.inbox = inbox;
    }

    @Override
    public ByteBuf retainedSlice(int index, int length) {
        return setIndex(index, index + length).retain();
    }

    @Override
    public ByteBuf readRetainedSlice(int length) {
        inbox.segmentSize = length;
        return readSlice(readableBytes()).retain();
    }
}
