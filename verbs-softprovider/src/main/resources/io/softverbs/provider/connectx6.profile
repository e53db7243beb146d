# A ConnectX-6, from public listings of `ibv_devinfo -v`. It has not been compared with an adapter.
max_qp = 131072
max_qp_wr = 32768
max_sge = 30
max_sge_rd = 30
max_cqe = 4194303
max_qp_rd_atom = 16
max_qp_init_rd_atom = 16
max_srq_wr = 32767
max_srq_sge = 31
max_mcast_qp_attach = 240
# Adapters of this family have room for millions of each of these, so they are at the emulator's most.
max_cq = 2097152
max_mr = 2097152
max_mw = 2097152
max_pd = 2097152
max_ah = 2097152
max_srq = 2097152
max_mcast_grp = 2097152
equal_keys = true
srq_resize = false
# libibverbs alone does not offer these on its RC and UD queue pairs.
dc = false
lso = false
cross_channel = false
calc = false
