package io.softverbs.examples.perf;

import java.io.IOException;
import java.util.Objects;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Leads a softverbs server through the rounds of each size. */
final class ClientSession implements Schedule.Rounds {
    private final Dialogue dialogue;
    private final Rig rig;
    private final Meter meter;
    private final Report report;
    private @Nullable Workload workload;

    ClientSession(Dialogue dialogue, Plan plan, Report report) throws IOException, InterruptedException {
        this.dialogue = dialogue;
        this.report = report;
        rig = new Rig(dialogue.end(), dialogue.control(), dialogue.agree(plan));
        meter = new Meter(dialogue.end());
    }

    void run(Schedule schedule) throws IOException, InterruptedException {
        rig.connect(dialogue);
        report.begin(rig);
        for (int size : rig.plan.sizes()) {
            Result result = schedule.run(rig.end, rig.plan, size, this);
            rig.buffers.check(size, result.messages(), true);
            dialogue.ask(Dialogue.Request.REPORT, result.encode());
            report.add(rig.plan.benchmark(), result);
        }
        dialogue.ask(Dialogue.Request.STOP);
        dialogue.control().finish();
    }

    @Override
    public void reset(int size) throws IOException, InterruptedException {
        rig.buffers.reset(size);
        workload = rig.workload(size);
        dialogue.ask(Dialogue.Request.RESET, size);
    }

    @Override
    public Meter.Cost run(long steps, Histogram times) throws IOException, InterruptedException {
        dialogue.ask(Dialogue.Request.RUN, steps);
        Meter.Cost own = meter.measure(Objects.requireNonNull(workload), steps, times);
        long[] theirs = dialogue.swap();
        return own.plus(new Meter.Cost(0, theirs[0], theirs[1], rig.end.isPaired() ? 0 : theirs[2]));
    }
}
