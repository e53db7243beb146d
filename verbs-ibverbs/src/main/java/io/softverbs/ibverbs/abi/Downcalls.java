package io.softverbs.ibverbs.abi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Calls C functions. Every argument that this module passes is an integer or a pointer, which x86-64 and AArch64 put in
 * a register, and a function ignores the registers that it has no parameter for. So two method handles serve all
 * functions, where one for each signature would slow the start.
 */
@SuppressWarnings("restricted")
public final class Downcalls {
    private static final int MAX_ARGUMENTS = 6;

    private static final MethodHandle WITH_ERRNO = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                    Linker.Option.captureCallState("errno"));

    private static final MethodHandle DATA_PATH =
            Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG));

    private static final long ERRNO_OFFSET =
            Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));

    private static final ThreadLocal<MemorySegment> CALL_STATE =
            ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(Linker.Option.captureStateLayout()));

    private Downcalls() {}

    /** Calls a function and keeps its {@link #errno}. Of a result of type {@code int}, only the low half is defined. */
    public static long call(MemorySegment function, long... arguments) {
        long[] all = Arrays.copyOf(arguments, MAX_ARGUMENTS);
        try {
            return (long)
                    WITH_ERRNO.invokeExact(function, CALL_STATE.get(), all[0], all[1], all[2], all[3], all[4], all[5]);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Posts, polls or arms, with no allocation. */
    public static int callDataPath(MemorySegment function, long first, long second, long third) {
        try {
            return (int) DATA_PATH.invokeExact(function, first, second, third);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Returns the errno after this thread's last {@link #call}. */
    public static int errno() {
        return CALL_STATE.get().get(JAVA_INT, ERRNO_OFFSET);
    }

    /** Returns 0 or an errno from an {@code int} result, which is the errno itself, its negative, or -1. */
    public static int status(long result) {
        return (int) result == -1 ? errno() : Math.abs((int) result);
    }

    private static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return thrown instanceof RuntimeException exception ? exception : new IllegalStateException(thrown);
    }
}
