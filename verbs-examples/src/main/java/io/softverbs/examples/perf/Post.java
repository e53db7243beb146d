package io.softverbs.examples.perf;

import io.softverbs.api.SendRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The chain of requests that one post call takes. It is built once, and only its id and signal change. */
final class Post {
    private final SendRequest first;
    private final SendRequest last;

    private Post(Rig rig, Target target, int size) {
        List<SendRequest> chain = new ArrayList<>();
        for (int i = 0; i < rig.plan.postList(); i++) {
            chain.add(operation(rig, target, size));
            if (rig.plan.notice() == Plan.Notice.SEND) {
                chain.add(new SendRequest()
                        .send()
                        .sge(rig.buffers.outbox, 0, Rig.NOTICE_LENGTH)
                        .inline(rig.isInline(Rig.NOTICE_LENGTH)));
            }
        }
        for (int i = 1; i < chain.size(); i++) {
            chain.get(i - 1).next(chain.get(i));
        }
        first = chain.get(0);
        last = chain.get(chain.size() - 1);
    }

    /** Returns a post for each lane; lanes with the same target share one. */
    static Post[] forLanes(Rig rig, int size) {
        Map<Target, Post> posts = new HashMap<>();
        return Arrays.stream(rig.lanes)
                .map(lane -> posts.computeIfAbsent(lane.target, target -> new Post(rig, target, size)))
                .toArray(Post[]::new);
    }

    private static SendRequest operation(Rig rig, Target target, int size) {
        SendRequest request = new SendRequest();
        Plan plan = rig.plan;
        if (plan.segments() > 0) {
            int mss = size - Plan.LSO_HEADER;
            return request.largeSend(Buffers.lsoHeader(), mss).sge(rig.buffers.outbox, 0, (long) mss * plan.segments());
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
        return request.sge(plan.benchmark().pushes() ? rig.buffers.outbox : rig.buffers.inbox, 0, size)
                .inline(rig.isInline(size));
    }

    void to(Lane lane, boolean signaled) {
        last.id(lane.nextId()).signaled(signaled);
        lane.qp.postSend(first);
    }
}
