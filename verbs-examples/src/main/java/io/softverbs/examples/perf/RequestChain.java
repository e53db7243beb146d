package io.softverbs.examples.perf;

import io.softverbs.api.SendRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The chain of requests that one post call takes. It is built once, and only its id and signal change. */
final class RequestChain {
    private final SendRequest first;
    private final SendRequest last;

    private RequestChain(PerfQueues queues, OfferedMemory target, int size) {
        List<SendRequest> chain = new ArrayList<>();
        for (int i = 0; i < queues.plan.postList(); i++) {
            chain.add(operation(queues, target, size));
            if (queues.plan.notice() == Plan.Notice.SEND) {
                chain.add(new SendRequest()
                        .send()
                        .sge(queues.buffers.outbox, 0, PerfQueues.NOTICE_LENGTH)
                        .inline(queues.isInline(PerfQueues.NOTICE_LENGTH)));
            }
        }
        for (int i = 1; i < chain.size(); i++) {
            chain.get(i - 1).next(chain.get(i));
        }
        first = chain.get(0);
        last = chain.get(chain.size() - 1);
    }

    /** Returns a chain for each queue pair. Those with the same target share one. */
    static RequestChain[] forEachQueuePair(PerfQueues queues, int size) {
        Map<OfferedMemory, RequestChain> posts = new HashMap<>();
        return Arrays.stream(queues.queuePairs)
                .map(progress ->
                        posts.computeIfAbsent(progress.target, target -> new RequestChain(queues, target, size)))
                .toArray(RequestChain[]::new);
    }

    private static SendRequest operation(PerfQueues queues, OfferedMemory target, int size) {
        SendRequest request = new SendRequest();
        Plan plan = queues.plan;
        if (plan.segments() > 0) {
            int mss = size - Plan.LSO_HEADER;
            return request.largeSend(Buffers.lsoHeader(), mss)
                    .sge(queues.buffers.outbox, 0, (long) mss * plan.segments());
        }
        switch (plan.benchmark().opcode) {
            case RDMA_WRITE -> request.write(target.address(), target.key());
            case RDMA_READ -> request.read(target.address(), target.key());
            case FETCH_AND_ADD -> request.fetchAndAdd(target.address(), target.key(), 1);
            default -> request.send();
        }
        if (plan.notice() == Plan.Notice.IMM) {
            request.immediate(size);
        }
        return request.sge(plan.benchmark().pushes() ? queues.buffers.outbox : queues.buffers.inbox, 0, size)
                .inline(queues.isInline(size));
    }

    void to(QueuePairProgress progress, boolean signaled) {
        last.id(progress.nextId()).signaled(signaled);
        progress.qp.postSend(first);
    }
}
