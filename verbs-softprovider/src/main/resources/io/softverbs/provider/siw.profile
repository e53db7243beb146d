# Linux 6.12's SoftiWARP, with rdma-core 44. The limits are those of `ibv_devinfo -v`; the inline size, the keys and
# the verbs that it lacks were found by calling them.
max_qp = 102400
max_qp_wr = 32768
max_sge = 6
max_sge_rd = 1
max_inline_data = 80
max_cq = 102400
max_cqe = 3276800
num_comp_vectors = 1
max_mr = 1024000
max_pd = 102400
max_qp_rd_atom = 128
max_qp_init_rd_atom = 128
max_srq = 102400
# siw reports 327680, but the ring of a shared queue has 16-bit links.
max_srq_wr = 65535
max_srq_sge = 6
equal_keys = true
uc = false
ud = false
multicast = false
xrc = false
dc = false
send_with_imm = false
write_with_imm = false
atomics = false
rnr_retry = false
srq_resize = false
cq_resize = false
memory_windows = false
reregistration = false
completion_timestamps = false
lso = false
cross_channel = false
calc = false
