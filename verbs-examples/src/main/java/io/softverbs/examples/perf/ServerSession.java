package io.softverbs.examples.perf;

import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/** Does what a softverbs client asks. */
final class ServerSession {
    private final Dialogue dialogue;
    private final Rig rig;
    private final Meter meter;
    private final Report report;
    private final Histogram unused = Workload.histogram();

    ServerSession(Dialogue dialogue, Plan own, Report report) throws IOException, InterruptedException {
        this.dialogue = dialogue;
        this.report = report;
        Plan plan = dialogue.agree(own);
        try {
            plan.check(dialogue.end().device());
        } catch (Failure e) {
            throw new Failure("the client asks for too much: " + e.getMessage());
        }
        rig = new Rig(dialogue.end(), dialogue.control(), plan);
        meter = new Meter(dialogue.end());
    }

    void run() throws IOException, InterruptedException {
        rig.connect(dialogue);
        report.begin(rig);
        int size = rig.plan.firstSize();
        Workload workload = rig.workload(size);
        while (true) {
            long[] words = dialogue.hear();
            if (words[0] == Dialogue.Request.RESET.ordinal() && rig.plan.sizes().contains((int) words[1])) {
                size = (int) words[1];
                rig.buffers.reset(size);
                workload = rig.workload(size);
                dialogue.say();
            } else if (words[0] == Dialogue.Request.RUN.ordinal()) {
                dialogue.say();
                Meter.Cost cost = meter.measure(workload, words[1], unused);
                dialogue.swap(cost.allocatedBytes(), cost.retransmits(), cost.compilerMillis());
            } else if (words[0] == Dialogue.Request.REPORT.ordinal()) {
                Result result = Result.decode(words, 1);
                rig.buffers.check(size, result.messages(), false);
                report.add(rig.plan.benchmark(), result);
                dialogue.say();
            } else if (words[0] == Dialogue.Request.STOP.ordinal()) {
                dialogue.say();
                dialogue.control().finish();
                return;
            } else {
                throw rig.end.stranger();
            }
        }
    }
}
