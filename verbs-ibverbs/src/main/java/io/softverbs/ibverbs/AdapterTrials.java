package io.softverbs.ibverbs;

import io.softverbs.api.Access;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairType;
import io.softverbs.ibverbs.abi.CFunction;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.Scratch;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.Cq;
import io.softverbs.ibverbs.abi.VerbsHeader.QpInitAttr;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongPredicate;

/** Finds out what libibverbs has no query for, by trying it on objects that exist only for that. */
final class AdapterTrials implements AutoCloseable {
    private static final int INLINE_CEILING = 4096;

    // The answers never change, and finding the inline size takes a dozen queue pairs.
    private static final Map<String, Integer> INLINE_BY_ADAPTER = new ConcurrentHashMap<>();

    private final AdapterContext context;
    private final long domain;
    private final long cq;
    private final Scratch scratch = new Scratch();

    AdapterTrials(AdapterContext context) {
        this.context = context;
        domain = SystemErrors.created(
                CFunction.IBV_ALLOC_PD.call(context.pointer), context.name + " cannot create a protection domain");
        cq = CFunction.IBV_CREATE_CQ.call(context.pointer, 2, 0, 0, 0);
        if (cq == 0) {
            int errno = Downcalls.errno();
            CFunction.IBV_DEALLOC_PD.call(domain);
            scratch.close();
            throw SystemErrors.refusal(
                    errno, context.name + " cannot create a completion queue", IbvRegion.LOCKED_MEMORY_ADVICE);
        }
    }

    boolean creates(QueuePairType type) {
        return tryQueuePair(type, 0, qp -> true);
    }

    /** mlx5 answers only for a queue pair in RTS, so this says no there even if a connected one would keep order. */
    boolean writesInOrder() {
        CFunction query = CFunction.IBV_QUERY_QP_DATA_IN_ORDER;
        return query.exists()
                && tryQueuePair(QueuePairType.RC, 0, qp -> (int) query.call(qp, Opcode.RDMA_WRITE.value(), 0) == 1);
    }

    int maxInlineData() {
        return INLINE_BY_ADAPTER.computeIfAbsent(context.name, name -> {
            int works = 0;
            for (int step = INLINE_CEILING / 2; step > 0; step /= 2) {
                works += tryQueuePair(QueuePairType.RC, works + step, qp -> true) ? step : 0;
            }
            return works;
        });
    }

    private boolean tryQueuePair(QueuePairType type, int inlineBytes, LongPredicate test) {
        long attributes = scratch.allocate(QpInitAttr.STRUCT);
        QpInitAttr.SEND_CQ.set(attributes, cq);
        QpInitAttr.RECV_CQ.set(attributes, cq);
        QpInitAttr.QP_TYPE.set(attributes, type.value());
        QpInitAttr.MAX_SEND_WR.set(attributes, 1);
        QpInitAttr.MAX_RECV_WR.set(attributes, 1);
        QpInitAttr.MAX_SEND_SGE.set(attributes, 1);
        QpInitAttr.MAX_RECV_SGE.set(attributes, 1);
        QpInitAttr.MAX_INLINE_DATA.set(attributes, inlineBytes);
        long qp = CFunction.IBV_CREATE_QP.call(domain, attributes);
        if (qp == 0) {
            return false;
        }
        boolean passed = test.test(qp);
        CFunction.IBV_DESTROY_QP.call(qp);
        return passed;
    }

    boolean resizesCq() {
        return CFunction.IBV_RESIZE_CQ.status(cq, Cq.CQE.get(cq) + 1) == 0;
    }

    boolean reregisters() {
        long word = scratch.allocate(Long.BYTES);
        long region = CFunction.IBV_REG_MR_IOVA2.call(domain, word, Long.BYTES, word, Access.LOCAL_WRITE.value());
        if (region == 0) {
            return false;
        }
        int result = (int) CFunction.IBV_REREG_MR.call(region, VerbsHeader.IBV_REREG_MR_CHANGE_ACCESS, 0, 0, 0, 0);
        CFunction.IBV_DEREG_MR.call(region);
        return result == 0;
    }

    @Override
    public void close() {
        CFunction.IBV_DESTROY_CQ.call(cq);
        CFunction.IBV_DEALLOC_PD.call(domain);
        scratch.close();
    }
}
