package io.softverbs.ibverbs.abi;

import java.lang.foreign.MemorySegment;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The exported functions that this module calls. Each constant is its C name in capitals. */
@SuppressWarnings("ImmutableEnumChecker") // each remembers its address
public enum CFunction {
    CALLOC,
    FREE,
    CLOSE,
    READ,
    WRITE,
    FCNTL,
    STRERROR,
    GETPAGESIZE,
    EVENTFD,
    POLL,

    IBV_GET_DEVICE_LIST,
    IBV_FREE_DEVICE_LIST,
    IBV_GET_DEVICE_NAME,
    IBV_OPEN_DEVICE,
    IBV_CLOSE_DEVICE,
    IBV_QUERY_DEVICE,
    IBV_QUERY_PORT,
    _IBV_QUERY_GID_TABLE,
    IBV_GET_ASYNC_EVENT,
    IBV_ACK_ASYNC_EVENT,
    IBV_ALLOC_PD,
    IBV_DEALLOC_PD,
    IBV_REG_MR_IOVA2,
    IBV_REREG_MR,
    IBV_DEREG_MR,
    IBV_CREATE_COMP_CHANNEL,
    IBV_DESTROY_COMP_CHANNEL,
    IBV_GET_CQ_EVENT,
    IBV_ACK_CQ_EVENTS,
    IBV_CREATE_CQ,
    IBV_RESIZE_CQ,
    IBV_DESTROY_CQ,
    IBV_CREATE_SRQ,
    IBV_MODIFY_SRQ,

    IBV_DESTROY_SRQ,
    IBV_CREATE_QP,
    IBV_MODIFY_QP,
    IBV_QUERY_QP,
    IBV_QUERY_QP_DATA_IN_ORDER,
    IBV_DESTROY_QP,
    IBV_CREATE_AH,
    IBV_INIT_AH_FROM_WC,
    IBV_DESTROY_AH,
    IBV_ATTACH_MCAST,
    IBV_DETACH_MCAST,

    RDMA_CREATE_EVENT_CHANNEL,
    RDMA_DESTROY_EVENT_CHANNEL,
    RDMA_GET_CM_EVENT,
    RDMA_ACK_CM_EVENT,
    RDMA_CREATE_ID,
    RDMA_DESTROY_ID,
    RDMA_SET_OPTION,
    RDMA_BIND_ADDR,
    RDMA_LISTEN,
    RDMA_RESOLVE_ADDR,
    RDMA_RESOLVE_ROUTE,
    RDMA_INIT_QP_ATTR,
    RDMA_CONNECT,
    RDMA_ACCEPT,
    RDMA_REJECT,
    RDMA_ESTABLISH,
    RDMA_NOTIFY,
    RDMA_DISCONNECT,
    RDMA_JOIN_MULTICAST,
    RDMA_LEAVE_MULTICAST;

    private volatile @Nullable MemorySegment address;

    public String symbol() {
        return name().toLowerCase(Locale.ROOT);
    }

    private Library library() {
        return name().contains("IBV_") ? Library.VERBS : name().startsWith("RDMA_") ? Library.MANAGER : Library.C;
    }

    /** Returns whether the installed library has it. */
    public boolean exists() {
        return library().find(symbol()).isPresent();
    }

    /** As {@link Downcalls#call}; it throws ENODEV if the library or the function is missing. */
    public long call(long... arguments) {
        MemorySegment function = address;
        if (function == null) {
            function = library().require(symbol());
            address = function;
        }
        return Downcalls.call(function, arguments);
    }

    /** Calls a function that returns a status, and returns 0 or the errno. */
    public int status(long... arguments) {
        return Downcalls.status(call(arguments));
    }
}
