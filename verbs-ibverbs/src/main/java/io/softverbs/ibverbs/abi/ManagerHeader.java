package io.softverbs.ibverbs.abi;

/** What this module uses of {@code rdma/rdma_cma.h}, apart from the constants that the API's enums carry. */
public final class ManagerHeader {
    public static final int RDMA_OPTION_ID = 0;
    public static final int RDMA_OPTION_ID_TOS = 0;
    public static final int RDMA_OPTION_ID_ACK_TIMEOUT = 3;

    private ManagerHeader() {}

    public interface CmChannel {
        Struct STRUCT = new Struct("rdma_event_channel", 4);
        Member FD = STRUCT.member("fd", 0, 4);
    }

    public interface CmId {
        Struct STRUCT = new Struct("rdma_cm_id", 416);
        Member VERBS = STRUCT.member("verbs", 0, 8);
        Member SRC_STORAGE = STRUCT.member("route.addr.src_storage", 32, 128);
        Member DST_STORAGE = STRUCT.member("route.addr.dst_storage", 160, 128);
        Member PORT_NUM = STRUCT.member("port_num", 348, 1);
    }

    public interface CmEvent {
        Struct STRUCT = new Struct("rdma_cm_event", 80);
        Member ID = STRUCT.member("id", 0, 8);
        Member LISTEN_ID = STRUCT.member("listen_id", 8, 8);
        Member EVENT = STRUCT.member("event", 16, 4);
        Member STATUS = STRUCT.member("status", 20, 4);
        Member CONN = STRUCT.member("param.conn", 24, 24);
        Member UD = STRUCT.member("param.ud", 24, 56);
    }

    public interface ConnParam {
        Struct STRUCT = new Struct("rdma_conn_param", 24);
        Member PRIVATE_DATA = STRUCT.member("private_data", 0, 8);
        Member PRIVATE_DATA_LEN = STRUCT.member("private_data_len", 8, 1);
        Member RESPONDER_RESOURCES = STRUCT.member("responder_resources", 9, 1);
        Member INITIATOR_DEPTH = STRUCT.member("initiator_depth", 10, 1);
        Member FLOW_CONTROL = STRUCT.member("flow_control", 11, 1);
        Member RETRY_COUNT = STRUCT.member("retry_count", 12, 1);
        Member RNR_RETRY_COUNT = STRUCT.member("rnr_retry_count", 13, 1);
        Member SRQ = STRUCT.member("srq", 14, 1);
        Member QP_NUM = STRUCT.member("qp_num", 16, 4);
    }

    public interface UdParam {
        Struct STRUCT = new Struct("rdma_ud_param", 56);
        Member PRIVATE_DATA = STRUCT.member("private_data", 0, 8);
        Member PRIVATE_DATA_LEN = STRUCT.member("private_data_len", 8, 1);
        Member AH_ATTR = STRUCT.member("ah_attr", 16, 32);
        Member QP_NUM = STRUCT.member("qp_num", 48, 4);
        Member QKEY = STRUCT.member("qkey", 52, 4);
    }
}
