package io.softverbs.ibverbs.abi;

/** What this module uses of the C library's headers. */
public final class SystemHeader {
    public static final int ENOSYS = 38;

    public static final int F_SETFL = 4;
    public static final int O_CREAT = 0x40;
    public static final int O_NONBLOCK = 0x800;
    public static final int EFD_NONBLOCK = 0x800;
    public static final int EFD_CLOEXEC = 0x80000;
    public static final int POLLIN = 1;

    public static final int AF_INET = 2;
    public static final int AF_INET6 = 10;

    private SystemHeader() {}

    public interface PollFd {
        Struct STRUCT = new Struct("pollfd", 8);
        Member FD = STRUCT.member("fd", 0, 4);
        Member EVENTS = STRUCT.member("events", 4, 2);
        Member REVENTS = STRUCT.member("revents", 6, 2);
    }

    public interface Sockaddr {
        Struct STRUCT = new Struct("sockaddr_in", 16);
        Member SIN_FAMILY = STRUCT.member("sin_family", 0, 2);
        Member SIN_PORT = STRUCT.member("sin_port", 2, 2);
        Member SIN_ADDR = STRUCT.member("sin_addr", 4, 4);
    }

    public interface Sockaddr6 {
        Struct STRUCT = new Struct("sockaddr_in6", 28);
        Member SIN6_FAMILY = STRUCT.member("sin6_family", 0, 2);
        Member SIN6_PORT = STRUCT.member("sin6_port", 2, 2);
        Member SIN6_ADDR = STRUCT.member("sin6_addr", 8, 16);
        Member SIN6_SCOPE_ID = STRUCT.member("sin6_scope_id", 24, 4);
    }
}
