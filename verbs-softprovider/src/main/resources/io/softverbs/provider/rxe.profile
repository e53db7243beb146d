# Linux 6.12's Soft-RoCE, with rdma-core 44. The limits are those of `ibv_devinfo -v`; the inline size, the keys and
# the verbs that it lacks were found by calling them.
max_qp = 1048560
max_qp_wr = 1048576
max_sge = 32
max_sge_rd = 32
max_inline_data = 512
max_cq = 1048576
max_cqe = 32767
num_comp_vectors = 1
max_mr = 524287
max_mw = 524287
max_pd = 1048576
max_qp_rd_atom = 128
max_qp_init_rd_atom = 128
max_ah = 32767
max_srq = 917503
# rxe reports 1048576, but the ring of a shared queue has 16-bit links.
max_srq_wr = 65535
max_srq_sge = 27
max_mcast_grp = 8192
max_mcast_qp_attach = 56
equal_keys = true
xrc = false
dc = false
reregistration = false
completion_timestamps = false
lso = false
cross_channel = false
calc = false
