package io.softverbs.ibverbs.abi;

/** What this module uses of {@code infiniband/verbs.h}, apart from the constants that the API's enums carry. */
public final class VerbsHeader {
    public static final long __VERBS_ABI_IS_EXTENDED = -1;
    public static final int IBV_PORT_ACTIVE = 4;
    public static final int IBV_LINK_LAYER_ETHERNET = 2;
    public static final int IBV_GID_TYPE_ROCE_V2 = 2;
    public static final int IBV_ATOMIC_NONE = 0;

    public static final int IBV_DEVICE_SRQ_RESIZE = 1 << 13;
    public static final int IBV_DEVICE_MEM_WINDOW = 1 << 17;
    public static final int IBV_DEVICE_XRC = 1 << 20;
    public static final int IBV_DEVICE_MEM_WINDOW_TYPE_2A = 1 << 23;
    public static final int IBV_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24;

    public static final int IBV_SEND_FENCE = 1;
    public static final int IBV_SEND_SIGNALED = 2;
    public static final int IBV_SEND_SOLICITED = 4;
    public static final int IBV_SEND_INLINE = 8;

    public static final int IBV_REREG_MR_CHANGE_TRANSLATION = 1;
    public static final int IBV_REREG_MR_CHANGE_PD = 2;
    public static final int IBV_REREG_MR_CHANGE_ACCESS = 4;
    public static final int IBV_REREG_MR_ERR_CMD = -4;

    public static final int IBV_QP_INIT_ATTR_PD = 1;
    public static final int IBV_QP_INIT_ATTR_XRCD = 2;
    public static final int IBV_QP_INIT_ATTR_MAX_TSO_HEADER = 8;
    public static final int IBV_QP_OPEN_ATTR_NUM = 1;
    public static final int IBV_QP_OPEN_ATTR_XRCD = 2;
    public static final int IBV_QP_OPEN_ATTR_TYPE = 8;

    public static final int IBV_SRQ_MAX_WR = 1;
    public static final int IBV_SRQ_LIMIT = 2;
    public static final int IBV_SRQT_XRC = 1;
    public static final int IBV_SRQ_INIT_ATTR_TYPE = 1;
    public static final int IBV_SRQ_INIT_ATTR_PD = 2;
    public static final int IBV_SRQ_INIT_ATTR_XRCD = 4;
    public static final int IBV_SRQ_INIT_ATTR_CQ = 8;
    public static final int IBV_XRCD_INIT_ATTR_FD = 1;
    public static final int IBV_XRCD_INIT_ATTR_OFLAGS = 2;

    private VerbsHeader() {}

    public interface DeviceEntry {
        Struct STRUCT = new Struct("ibv_device", 664);
        Member TRANSPORT_TYPE = STRUCT.member("transport_type", 20, 4);
    }

    public interface Context {
        Struct STRUCT = new Struct("ibv_context", 328);
        Member DEVICE = STRUCT.member("device", 0, 8);
        Member ALLOC_MW = STRUCT.member("ops.alloc_mw", 64, 8);
        Member BIND_MW = STRUCT.member("ops.bind_mw", 72, 8);
        Member DEALLOC_MW = STRUCT.member("ops.dealloc_mw", 80, 8);
        Member POLL_CQ = STRUCT.member("ops.poll_cq", 96, 8);
        Member REQ_NOTIFY_CQ = STRUCT.member("ops.req_notify_cq", 104, 8);
        Member POST_SRQ_RECV = STRUCT.member("ops.post_srq_recv", 168, 8);
        Member POST_SEND = STRUCT.member("ops.post_send", 208, 8);
        Member POST_RECV = STRUCT.member("ops.post_recv", 216, 8);
        Member ASYNC_FD = STRUCT.member("async_fd", 268, 4);
        Member NUM_COMP_VECTORS = STRUCT.member("num_comp_vectors", 272, 4);
        Member ABI_COMPAT = STRUCT.member("abi_compat", 320, 8);
    }

    public interface VerbsContext {
        Struct STRUCT = new Struct("verbs_context", 648);
        Member QUERY_DEVICE_EX = STRUCT.member("query_device_ex", 216, 8);
        Member OPEN_QP = STRUCT.member("open_qp", 256, 8);
        Member CREATE_QP_EX = STRUCT.member("create_qp_ex", 264, 8);
        Member GET_SRQ_NUM = STRUCT.member("get_srq_num", 272, 8);
        Member CREATE_SRQ_EX = STRUCT.member("create_srq_ex", 280, 8);
        Member OPEN_XRCD = STRUCT.member("open_xrcd", 288, 8);
        Member CLOSE_XRCD = STRUCT.member("close_xrcd", 296, 8);
        Member SZ = STRUCT.member("sz", 312, 8);
        Member CONTEXT = STRUCT.member("context", 320, 328);
    }

    public interface DeviceAttr {
        Struct STRUCT = new Struct("ibv_device_attr", 232);
        Member NODE_GUID = STRUCT.member("node_guid", 64, 8);
        Member MAX_MR_SIZE = STRUCT.member("max_mr_size", 80, 8);
        Member MAX_QP = STRUCT.member("max_qp", 108, 4);
        Member MAX_QP_WR = STRUCT.member("max_qp_wr", 112, 4);
        Member DEVICE_CAP_FLAGS = STRUCT.member("device_cap_flags", 116, 4);
        Member MAX_SGE = STRUCT.member("max_sge", 120, 4);
        Member MAX_SGE_RD = STRUCT.member("max_sge_rd", 124, 4);
        Member MAX_CQ = STRUCT.member("max_cq", 128, 4);
        Member MAX_CQE = STRUCT.member("max_cqe", 132, 4);
        Member MAX_MR = STRUCT.member("max_mr", 136, 4);
        Member MAX_PD = STRUCT.member("max_pd", 140, 4);
        Member MAX_QP_RD_ATOM = STRUCT.member("max_qp_rd_atom", 144, 4);
        Member MAX_QP_INIT_RD_ATOM = STRUCT.member("max_qp_init_rd_atom", 156, 4);
        Member ATOMIC_CAP = STRUCT.member("atomic_cap", 164, 4);
        Member MAX_MW = STRUCT.member("max_mw", 176, 4);
        Member MAX_MCAST_GRP = STRUCT.member("max_mcast_grp", 188, 4);
        Member MAX_MCAST_QP_ATTACH = STRUCT.member("max_mcast_qp_attach", 192, 4);
        Member MAX_AH = STRUCT.member("max_ah", 200, 4);
        Member MAX_SRQ = STRUCT.member("max_srq", 212, 4);
        Member MAX_SRQ_WR = STRUCT.member("max_srq_wr", 216, 4);
        Member MAX_SRQ_SGE = STRUCT.member("max_srq_sge", 220, 4);
        Member PHYS_PORT_CNT = STRUCT.member("phys_port_cnt", 227, 1);
    }

    public interface DeviceAttrEx {
        Struct STRUCT = new Struct("ibv_device_attr_ex", 400);
        Member MAX_TSO = STRUCT.member("tso_caps.max_tso", 288, 4);
        Member SUPPORTED_QPTS = STRUCT.member("tso_caps.supported_qpts", 292, 4);
    }

    public interface PortAttr {
        Struct STRUCT = new Struct("ibv_port_attr", 52);
        Member STATE = STRUCT.member("state", 0, 4);
        Member MAX_MTU = STRUCT.member("max_mtu", 4, 4);
        Member ACTIVE_MTU = STRUCT.member("active_mtu", 8, 4);
        Member GID_TBL_LEN = STRUCT.member("gid_tbl_len", 12, 4);
        Member MAX_MSG_SZ = STRUCT.member("max_msg_sz", 20, 4);
        Member BAD_PKEY_CNTR = STRUCT.member("bad_pkey_cntr", 24, 4);
        Member QKEY_VIOL_CNTR = STRUCT.member("qkey_viol_cntr", 28, 4);
        Member PKEY_TBL_LEN = STRUCT.member("pkey_tbl_len", 32, 2);
        Member LID = STRUCT.member("lid", 34, 2);
        Member LINK_LAYER = STRUCT.member("link_layer", 46, 1);
    }

    public interface GidEntry {
        Struct STRUCT = new Struct("ibv_gid_entry", 32);
        Member GID = STRUCT.member("gid", 0, 16);
        Member GID_INDEX = STRUCT.member("gid_index", 16, 4);
        Member PORT_NUM = STRUCT.member("port_num", 20, 4);
        Member GID_TYPE = STRUCT.member("gid_type", 24, 4);
    }

    public interface AsyncEventEntry {
        Struct STRUCT = new Struct("ibv_async_event", 16);
        Member OBJECT = STRUCT.member("element.qp", 0, 8);
        Member PORT_NUM = STRUCT.member("element.port_num", 0, 4);
        Member EVENT_TYPE = STRUCT.member("event_type", 8, 4);
    }

    public interface Mr {
        Struct STRUCT = new Struct("ibv_mr", 48);
        Member LKEY = STRUCT.member("lkey", 36, 4);
        Member RKEY = STRUCT.member("rkey", 40, 4);
    }

    public interface Mw {
        Struct STRUCT = new Struct("ibv_mw", 32);
        Member RKEY = STRUCT.member("rkey", 16, 4);
    }

    public interface MwBind {
        Struct STRUCT = new Struct("ibv_mw_bind", 48);
        Member WR_ID = STRUCT.member("wr_id", 0, 8);
        Member SEND_FLAGS = STRUCT.member("send_flags", 8, 4);
        Member BIND_INFO = STRUCT.member("bind_info", 16, 32);
    }

    public interface MwBindInfo {
        Struct STRUCT = new Struct("ibv_mw_bind_info", 32);
        Member MR = STRUCT.member("mr", 0, 8);
        Member ADDR = STRUCT.member("addr", 8, 8);
        Member LENGTH = STRUCT.member("length", 16, 8);
        Member MW_ACCESS_FLAGS = STRUCT.member("mw_access_flags", 24, 4);
    }

    public interface CompChannel {
        Struct STRUCT = new Struct("ibv_comp_channel", 16);
        Member FD = STRUCT.member("fd", 8, 4);
    }

    public interface Cq {
        Struct STRUCT = new Struct("ibv_cq", 128);
        Member CQE = STRUCT.member("cqe", 28, 4);
    }

    public interface Wc {
        Struct STRUCT = new Struct("ibv_wc", 48);
        Member WR_ID = STRUCT.member("wr_id", 0, 8);
        Member STATUS = STRUCT.member("status", 8, 4);
        Member OPCODE = STRUCT.member("opcode", 12, 4);
        Member VENDOR_ERR = STRUCT.member("vendor_err", 16, 4);
        Member BYTE_LEN = STRUCT.member("byte_len", 20, 4);
        Member IMM_DATA = STRUCT.member("imm_data", 24, 4);
        Member INVALIDATED_RKEY = STRUCT.member("invalidated_rkey", 24, 4);
        Member QP_NUM = STRUCT.member("qp_num", 28, 4);
        Member SRC_QP = STRUCT.member("src_qp", 32, 4);
        Member WC_FLAGS = STRUCT.member("wc_flags", 36, 4);
        Member SLID = STRUCT.member("slid", 42, 2);
    }

    public interface Qp {
        Struct STRUCT = new Struct("ibv_qp", 160);
        Member QP_NUM = STRUCT.member("qp_num", 52, 4);
    }

    public interface QpInitAttr {
        Struct STRUCT = new Struct("ibv_qp_init_attr_ex", 136);
        Member SEND_CQ = STRUCT.member("send_cq", 8, 8);
        Member RECV_CQ = STRUCT.member("recv_cq", 16, 8);
        Member SRQ = STRUCT.member("srq", 24, 8);
        Member MAX_SEND_WR = STRUCT.member("cap.max_send_wr", 32, 4);
        Member MAX_RECV_WR = STRUCT.member("cap.max_recv_wr", 36, 4);
        Member MAX_SEND_SGE = STRUCT.member("cap.max_send_sge", 40, 4);
        Member MAX_RECV_SGE = STRUCT.member("cap.max_recv_sge", 44, 4);
        Member MAX_INLINE_DATA = STRUCT.member("cap.max_inline_data", 48, 4);
        Member QP_TYPE = STRUCT.member("qp_type", 52, 4);
        Member SQ_SIG_ALL = STRUCT.member("sq_sig_all", 56, 4);
        Member COMP_MASK = STRUCT.member("comp_mask", 60, 4);
        Member PD = STRUCT.member("pd", 64, 8);
        Member XRCD = STRUCT.member("xrcd", 72, 8);
        Member MAX_TSO_HEADER = STRUCT.member("max_tso_header", 84, 2);
    }

    public interface QpOpenAttr {
        Struct STRUCT = new Struct("ibv_qp_open_attr", 32);
        Member COMP_MASK = STRUCT.member("comp_mask", 0, 4);
        Member QP_NUM = STRUCT.member("qp_num", 4, 4);
        Member XRCD = STRUCT.member("xrcd", 8, 8);
        Member QP_TYPE = STRUCT.member("qp_type", 24, 4);
    }

    public interface QpAttr {
        Struct STRUCT = new Struct("ibv_qp_attr", 144);
        Member QP_STATE = STRUCT.member("qp_state", 0, 4);
        Member CUR_QP_STATE = STRUCT.member("cur_qp_state", 4, 4);
        Member PATH_MTU = STRUCT.member("path_mtu", 8, 4);
        Member QKEY = STRUCT.member("qkey", 16, 4);
        Member RQ_PSN = STRUCT.member("rq_psn", 20, 4);
        Member SQ_PSN = STRUCT.member("sq_psn", 24, 4);
        Member DEST_QP_NUM = STRUCT.member("dest_qp_num", 28, 4);
        Member QP_ACCESS_FLAGS = STRUCT.member("qp_access_flags", 32, 4);
        Member AH_ATTR = STRUCT.member("ah_attr", 56, 32);
        Member PKEY_INDEX = STRUCT.member("pkey_index", 120, 2);
        Member EN_SQD_ASYNC_NOTIFY = STRUCT.member("en_sqd_async_notify", 124, 1);
        Member SQ_DRAINING = STRUCT.member("sq_draining", 125, 1);
        Member MAX_RD_ATOMIC = STRUCT.member("max_rd_atomic", 126, 1);
        Member MAX_DEST_RD_ATOMIC = STRUCT.member("max_dest_rd_atomic", 127, 1);
        Member MIN_RNR_TIMER = STRUCT.member("min_rnr_timer", 128, 1);
        Member PORT_NUM = STRUCT.member("port_num", 129, 1);
        Member TIMEOUT = STRUCT.member("timeout", 130, 1);
        Member RETRY_CNT = STRUCT.member("retry_cnt", 131, 1);
        Member RNR_RETRY = STRUCT.member("rnr_retry", 132, 1);
    }

    public interface AhAttr {
        Struct STRUCT = new Struct("ibv_ah_attr", 32);
        Member DGID = STRUCT.member("grh.dgid", 0, 16);
        Member SGID_INDEX = STRUCT.member("grh.sgid_index", 20, 1);
        Member HOP_LIMIT = STRUCT.member("grh.hop_limit", 21, 1);
        Member TRAFFIC_CLASS = STRUCT.member("grh.traffic_class", 22, 1);
        Member DLID = STRUCT.member("dlid", 24, 2);
        Member SL = STRUCT.member("sl", 26, 1);
        Member IS_GLOBAL = STRUCT.member("is_global", 29, 1);
        Member PORT_NUM = STRUCT.member("port_num", 30, 1);
    }

    public interface Sge {
        Struct STRUCT = new Struct("ibv_sge", 16);
        Member ADDR = STRUCT.member("addr", 0, 8);
        Member LENGTH = STRUCT.member("length", 8, 4);
        Member LKEY = STRUCT.member("lkey", 12, 4);
    }

    public interface SendWr {
        Struct STRUCT = new Struct("ibv_send_wr", 128);
        Member WR_ID = STRUCT.member("wr_id", 0, 8);
        Member NEXT = STRUCT.member("next", 8, 8);
        Member SG_LIST = STRUCT.member("sg_list", 16, 8);
        Member NUM_SGE = STRUCT.member("num_sge", 24, 4);
        Member OPCODE = STRUCT.member("opcode", 28, 4);
        Member SEND_FLAGS = STRUCT.member("send_flags", 32, 4);
        Member IMM_DATA = STRUCT.member("imm_data", 36, 4);
        Member INVALIDATE_RKEY = STRUCT.member("invalidate_rkey", 36, 4);
        Member REMOTE_ADDR = STRUCT.member("wr.rdma.remote_addr", 40, 8);
        Member RKEY = STRUCT.member("wr.rdma.rkey", 48, 4);
        Member ATOMIC_ADDR = STRUCT.member("wr.atomic.remote_addr", 40, 8);
        Member COMPARE_ADD = STRUCT.member("wr.atomic.compare_add", 48, 8);
        Member SWAP = STRUCT.member("wr.atomic.swap", 56, 8);
        Member ATOMIC_RKEY = STRUCT.member("wr.atomic.rkey", 64, 4);
        Member AH = STRUCT.member("wr.ud.ah", 40, 8);
        Member REMOTE_QPN = STRUCT.member("wr.ud.remote_qpn", 48, 4);
        Member REMOTE_QKEY = STRUCT.member("wr.ud.remote_qkey", 52, 4);
        Member REMOTE_SRQN = STRUCT.member("qp_type.xrc.remote_srqn", 72, 4);
        Member MW = STRUCT.member("bind_mw.mw", 80, 8);
        Member BIND_RKEY = STRUCT.member("bind_mw.rkey", 88, 4);
        Member BIND_INFO = STRUCT.member("bind_mw.bind_info", 96, 32);
        Member HDR = STRUCT.member("tso.hdr", 80, 8);
        Member HDR_SZ = STRUCT.member("tso.hdr_sz", 88, 2);
        Member MSS = STRUCT.member("tso.mss", 90, 2);
    }

    public interface RecvWr {
        Struct STRUCT = new Struct("ibv_recv_wr", 32);
        Member WR_ID = STRUCT.member("wr_id", 0, 8);
        Member NEXT = STRUCT.member("next", 8, 8);
        Member SG_LIST = STRUCT.member("sg_list", 16, 8);
        Member NUM_SGE = STRUCT.member("num_sge", 24, 4);
    }

    public interface SrqAttr {
        Struct STRUCT = new Struct("ibv_srq_attr", 12);
        Member MAX_WR = STRUCT.member("max_wr", 0, 4);
        Member MAX_SGE = STRUCT.member("max_sge", 4, 4);
        Member SRQ_LIMIT = STRUCT.member("srq_limit", 8, 4);
    }

    public interface SrqInitAttr {
        Struct STRUCT = new Struct("ibv_srq_init_attr_ex", 64);
        Member ATTR = STRUCT.member("attr", 8, 12);
        Member COMP_MASK = STRUCT.member("comp_mask", 20, 4);
        Member SRQ_TYPE = STRUCT.member("srq_type", 24, 4);
        Member PD = STRUCT.member("pd", 32, 8);
        Member XRCD = STRUCT.member("xrcd", 40, 8);
        Member CQ = STRUCT.member("cq", 48, 8);
    }

    public interface XrcdInitAttr {
        Struct STRUCT = new Struct("ibv_xrcd_init_attr", 12);
        Member COMP_MASK = STRUCT.member("comp_mask", 0, 4);
        Member FD = STRUCT.member("fd", 4, 4);
        Member OFLAGS = STRUCT.member("oflags", 8, 4);
    }
}
