package io.softverbs.provider.lso;

import io.softverbs.api.Errno;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.SegmentEditor;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** The rule sets of one device. A WQE names one by its id, from 1. Any thread may read it. */
public final class RuleSets {
    private static final int MAX_ID = 255;

    private final List<Entry> entries = new CopyOnWriteArrayList<>();

    private record Entry(LsoRuleSet ruleSet, SegmentEditor editor) {}

    public RuleSets() {
        entries.add(new Entry(LsoRuleSet.REPLICATE, (header, segment) -> {}));
        entries.add(new Entry(LsoRuleSet.TCP_IPV4, new FrameEditor(4, FrameEditor.TCP, true)));
        entries.add(new Entry(LsoRuleSet.TCP_IPV4_FIXED_ID, new FrameEditor(4, FrameEditor.TCP, false)));
        entries.add(new Entry(LsoRuleSet.TCP_IPV6, new FrameEditor(6, FrameEditor.TCP, false)));
        entries.add(new Entry(LsoRuleSet.UDP_IPV4, new FrameEditor(4, FrameEditor.UDP, true)));
        entries.add(new Entry(LsoRuleSet.UDP_IPV6, new FrameEditor(6, FrameEditor.UDP, false)));
    }

    public void register(LsoRuleSet ruleSet, SegmentEditor editor) {
        if (idOf(ruleSet) != 0) {
            throw new VerbsException(Errno.EEXIST, "the device already has the rule set " + ruleSet);
        }
        if (entries.size() == MAX_ID) {
            throw new VerbsException(Errno.ENOMEM, "the device already has its limit of " + MAX_ID + " rule sets");
        }
        entries.add(new Entry(Objects.requireNonNull(ruleSet), Objects.requireNonNull(editor)));
    }

    public List<LsoRuleSet> names() {
        return entries.stream().map(Entry::ruleSet).toList();
    }

    /** Returns the id, or 0 if the device lacks the rule set. */
    public int idOf(LsoRuleSet ruleSet) {
        return names().indexOf(ruleSet) + 1;
    }

    public LsoRuleSet name(int id) {
        return entries.get(id - 1).ruleSet();
    }

    public @Nullable SegmentEditor editor(int id) {
        return id >= 1 && id <= entries.size() ? entries.get(id - 1).editor() : null;
    }
}
