package io.softverbs.examples.perf;

import java.io.IOException;
import java.util.Objects;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Leads a softverbs server through the rounds of each size. */
final class ClientSession implements Schedule.Rounds {
    private final ControlMessages messages;
    private final PerfQueues queues;
    private final Meter meter;
    private final Report report;
    private @Nullable Workload workload;

    ClientSession(ControlMessages messages, Plan plan, Report report) throws IOException, InterruptedException {
        this.messages = messages;
        this.report = report;
        queues = new PerfQueues(messages.end(), messages.control(), messages.agree(plan));
        meter = new Meter(messages.end());
    }

    void run(Schedule schedule) throws IOException, InterruptedException {
        queues.connect(messages);
        report.begin(queues);
        for (int size : queues.plan.sizes()) {
            Result result = schedule.run(queues.end, queues.plan, size, this);
            queues.buffers.check(size, result.messages(), true);
            messages.ask(ControlMessages.Request.REPORT, result.encode());
            report.add(queues.plan.benchmark(), result);
        }
        messages.ask(ControlMessages.Request.STOP);
        messages.control().finish();
    }

    @Override
    public void reset(int size) throws IOException, InterruptedException {
        queues.buffers.reset(size);
        workload = queues.workload(size);
        messages.ask(ControlMessages.Request.RESET, size);
    }

    @Override
    public Meter.Cost run(long steps, Histogram times) throws IOException, InterruptedException {
        messages.ask(ControlMessages.Request.RUN, steps);
        Meter.Cost own = meter.measure(Objects.requireNonNull(workload), steps, times);
        long[] theirs = messages.swap();
        return own.plus(new Meter.Cost(0, theirs[0], theirs[1], queues.end.isPaired() ? 0 : theirs[2]));
    }
}
