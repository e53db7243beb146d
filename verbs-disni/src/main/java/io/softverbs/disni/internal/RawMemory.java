package io.softverbs.disni.internal;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;

/**
 * Goes between direct buffers and real addresses, which DiSNI programs work with. From JDK 22 that takes the
 * foreign-memory API, and before it {@code sun.misc.Unsafe}; neither can be named in code that is compiled for 17.
 */
public final class RawMemory {
    private static final int FOREIGN_MEMORY_SINCE_JDK = 22;
    private static final Way WAY = chooseWay();

    private RawMemory() {}

    private interface Way {
        long addressOf(ByteBuffer buffer) throws Throwable;

        ByteBuffer wrap(long address, int length) throws Throwable;
    }

    private static Way chooseWay() {
        try {
            return Runtime.version().feature() >= FOREIGN_MEMORY_SINCE_JDK ? new Foreign() : new ThroughUnsafe();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this JVM does not tell the addresses of buffers", e);
        }
    }

    /** Returns the address of a direct buffer's index 0. */
    public static long addressOf(ByteBuffer buffer) {
        if (!buffer.isDirect()) {
            throw new IllegalArgumentException("DiSNI needs a direct buffer; one on the heap has no address");
        }
        try {
            return WAY.addressOf(buffer);
        } catch (Throwable e) {
            throw new IllegalArgumentException("the buffer has no address: " + e, e);
        }
    }

    /** Returns a buffer over memory that the caller owns. As in C, nothing can check that it does. */
    public static ByteBuffer wrap(long address, int length) {
        if (length < 0 || (address == 0 && length > 0)) {
            throw new IllegalArgumentException(
                    "there are no " + length + " bytes at address 0x" + Long.toHexString(address));
        }
        try {
            return WAY.wrap(address, length);
        } catch (Throwable e) {
            throw new IllegalArgumentException("memory cannot be reached by its address: " + e, e);
        }
    }

    private static MethodHandle find(Class<?> owner, String name, Class<?>... parameters)
            throws ReflectiveOperationException {
        return MethodHandles.lookup().unreflect(owner.getMethod(name, parameters));
    }

    private static final class Foreign implements Way {
        private final MethodHandle ofBuffer;
        private final MethodHandle addressOfSegment;
        private final MethodHandle ofAddress;
        private final MethodHandle reinterpret;
        private final MethodHandle asByteBuffer;

        Foreign() throws ReflectiveOperationException {
            Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
            ofBuffer = find(segment, "ofBuffer", Buffer.class);
            addressOfSegment = find(segment, "address");
            ofAddress = find(segment, "ofAddress", long.class);
            reinterpret = find(segment, "reinterpret", long.class);
            asByteBuffer = find(segment, "asByteBuffer");
        }

        @Override
        public long addressOf(ByteBuffer buffer) throws Throwable {
            return (long)
                    addressOfSegment.invoke(ofBuffer.invoke(buffer.duplicate().clear()));
        }

        @Override
        public ByteBuffer wrap(long address, int length) throws Throwable {
            return (ByteBuffer) asByteBuffer.invoke(reinterpret.invoke(ofAddress.invoke(address), (long) length));
        }
    }

    private static final class ThroughUnsafe implements Way {
        private final ByteBuffer template = ByteBuffer.allocateDirect(0);
        private final MethodHandle getLong;
        private final MethodHandle putLong;
        private final MethodHandle putInt;
        private final long addressField;
        private final long capacityField;

        ThroughUnsafe() throws ReflectiveOperationException {
            Class<?> type = Class.forName("sun.misc.Unsafe");
            Field instance = type.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            Object unsafe = instance.get(null);
            getLong = find(type, "getLong", Object.class, long.class).bindTo(unsafe);
            putLong =
                    find(type, "putLong", Object.class, long.class, long.class).bindTo(unsafe);
            putInt = find(type, "putInt", Object.class, long.class, int.class).bindTo(unsafe);
            Method offsetOf = type.getMethod("objectFieldOffset", Field.class);
            addressField = (long) offsetOf.invoke(unsafe, Buffer.class.getDeclaredField("address"));
            capacityField = (long) offsetOf.invoke(unsafe, Buffer.class.getDeclaredField("capacity"));
        }

        @Override
        public long addressOf(ByteBuffer buffer) throws Throwable {
            return (long) getLong.invoke(buffer, addressField);
        }

        @Override
        public ByteBuffer wrap(long address, int length) throws Throwable {
            ByteBuffer buffer = template.duplicate();
            putLong.invoke(buffer, addressField, address);
            putInt.invoke(buffer, capacityField, length);
            return buffer.clear();
        }
    }
}
