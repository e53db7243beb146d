package io.softverbs.api;

/** Why a call was refused, as libibverbs would put it in {@code errno}. */
public enum Errno {
    /** Not permitted. */
    EPERM(1),
    /** The object is closed or does not exist. */
    ENOENT(2),
    /** The device or its link failed. */
    EIO(5),
    /** A queue or table is full, or a request is larger than its queue allows. */
    ENOMEM(12),
    /** The operating system denied access. */
    EACCES(13),
    /** The object is still in use. */
    EBUSY(16),
    /** The name is taken. */
    EEXIST(17),
    /** There is no such device. */
    ENODEV(19),
    /** An argument is wrong, or the call is out of order. */
    EINVAL(22),
    /** The wait could never end. */
    EDEADLK(35),
    /** The completion queue has overrun. */
    EOVERFLOW(75),
    /** The device lacks the capability. */
    EOPNOTSUPP(95),
    /** The port is taken. */
    EADDRINUSE(98),
    /** The address is not one of this host's. */
    EADDRNOTAVAIL(99),
    /** The peer ended the connection. */
    ECONNRESET(104),
    /** The connection is already established. */
    EISCONN(106),
    /** There is no connection. */
    ENOTCONN(107),
    /** Nothing answered in time. */
    ETIMEDOUT(110),
    /** The peer refused the connection. */
    ECONNREFUSED(111),
    /** There is no way to the address. */
    EHOSTUNREACH(113),
    /** The operating system is short of something for now. */
    EAGAIN(11),
    /** The memory cannot be pinned. */
    EFAULT(14),
    /** The process has too many open files. */
    EMFILE(24),
    /** A table of the adapter is full. */
    ENOSPC(28),
    /** The port's network is down. */
    ENETDOWN(100),
    /** There is no route to the network. */
    ENETUNREACH(101);

    private final int value;

    Errno(int value) {
        this.value = value;
    }

    /** Returns the number on Linux. */
    public int value() {
        return value;
    }

    /** Returns the constant that has a number on Linux, or {@code otherwise} if none has. */
    public static Errno of(int value, Errno otherwise) {
        for (Errno errno : values()) {
            if (errno.value == value) {
                return errno;
            }
        }
        return otherwise;
    }
}
