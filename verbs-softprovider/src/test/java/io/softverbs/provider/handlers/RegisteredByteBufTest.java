package io.softverbs.provider.handlers;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.PooledByteBufAllocator;
import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;

/** The way that docs/event-loops.md shows to hold a Netty buffer for a region's life. */
class RegisteredByteBufTest {
    record RegisteredByteBuf(ByteBuf buffer, MemoryRegion region) implements AutoCloseable {
        static RegisteredByteBuf of(ProtectionDomain pd, ByteBuf buffer, Access... access) {
            MemoryRegion region = pd.register(buffer.nioBuffer(0, buffer.capacity()), access);
            return new RegisteredByteBuf(buffer.retain(), region);
        }

        @Override
        public void close() {
            region.close(); // after this the device never touches the memory
            buffer.release();
        }
    }

    @OnEachTransport
    void theBufferOutlivesItsOwnersRelease(Rig rig) {
        Pair pair = rig.pair();
        ByteBuf buffer = PooledByteBufAllocator.DEFAULT.directBuffer(100, 100);
        try (RegisteredByteBuf held =
                RegisteredByteBuf.of(pair.b().pd, buffer, Access.LOCAL_WRITE, Access.REMOTE_WRITE)) {
            buffer.release();
            byte[] data = pair.a().fill(0, 100);
            pair.a().run(pair.a().write(1, held.region(), 100));
            assertArrayEquals(data, ByteBufUtil.getBytes(buffer, 0, 100));
        }
        assertEquals(0, buffer.refCnt());
    }
}
