package io.softverbs.ibverbs;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.NativeMemory;
import io.softverbs.ibverbs.abi.SystemHeader;

/** Turns the errno of a C function into a refusal. */
final class SystemErrors {
    private SystemErrors() {}

    /** Returns a refusal that says what could not be done, and what the system said. */
    static VerbsException refusal(int errno, String failed) {
        return refusal(errno, failed, "");
    }

    /** As {@link #refusal(int, String)}, followed by the likely cause or the cure unless that is empty. */
    static VerbsException refusal(int errno, String failed, String advice) {
        return new VerbsException(
                errno == SystemHeader.ENOSYS ? Errno.EOPNOTSUPP : Errno.of(errno, Errno.EIO),
                errno,
                failed + ": " + describe(errno) + (advice.isEmpty() ? "" : "; " + advice),
                null);
    }

    static String describe(int errno) {
        return NativeMemory.getString(CFunction.STRERROR.call(errno)) + " (errno " + errno + ")";
    }

    /** Throws unless a status is 0. */
    static void check(int status, String failed) {
        if (status != 0) {
            throw refusal(status, failed);
        }
    }

    /** Returns the pointer that this thread's last call gave, or throws with that call's errno if it is null. */
    static long created(long pointer, String failed) {
        if (pointer == 0) {
            throw refusal(Downcalls.errno(), failed);
        }
        return pointer;
    }
}
