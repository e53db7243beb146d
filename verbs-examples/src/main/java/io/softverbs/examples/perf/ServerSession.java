package io.softverbs.examples.perf;

import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import org.HdrHistogram.Histogram;

/** Does what a softverbs client asks. */
final class ServerSession {
    private final ControlMessages messages;
    private final PerfQueues queues;
    private final Meter meter;
    private final Report report;
    private final Histogram unused = Workload.histogram();

    ServerSession(ControlMessages messages, Plan own, Report report) throws IOException, InterruptedException {
        this.messages = messages;
        this.report = report;
        Plan plan = messages.agree(own);
        try {
            plan.check(messages.end().device());
        } catch (Failure e) {
            throw new Failure("the client asks for too much: " + e.getMessage());
        }
        queues = new PerfQueues(messages.end(), messages.control(), plan);
        meter = new Meter(messages.end());
    }

    void run() throws IOException, InterruptedException {
        queues.connect(messages);
        report.begin(queues);
        int size = queues.plan.firstSize();
        Workload workload = queues.workload(size);
        while (true) {
            long[] words = messages.hear();
            if (words[0] == ControlMessages.Request.RESET.ordinal()
                    && queues.plan.sizes().contains((int) words[1])) {
                size = (int) words[1];
                queues.buffers.reset(size);
                workload = queues.workload(size);
                messages.say();
            } else if (words[0] == ControlMessages.Request.RUN.ordinal()) {
                messages.say();
                Meter.Cost cost = meter.measure(workload, words[1], unused);
                messages.swap(cost.allocatedBytes(), cost.retransmits(), cost.compilerMillis());
            } else if (words[0] == ControlMessages.Request.REPORT.ordinal()) {
                Result result = Result.decode(words, 1);
                queues.buffers.check(size, result.messages(), false);
                report.add(queues.plan.benchmark(), result);
                messages.say();
            } else if (words[0] == ControlMessages.Request.STOP.ordinal()) {
                messages.say();
                messages.control().finish();
                return;
            } else {
                throw queues.end.stranger();
            }
        }
    }
}
