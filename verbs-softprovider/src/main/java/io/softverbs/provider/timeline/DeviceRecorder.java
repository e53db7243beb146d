package io.softverbs.provider.timeline;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.WorkRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.hca.Cq;
import io.softverbs.provider.hca.DeviceObserver;
import io.softverbs.provider.hca.Message;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.iwarp.FrameSummary;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.CqeDump;
import io.softverbs.provider.ring.CqeRing;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.WorkRing;
import io.softverbs.provider.ring.WqeDump;
import io.softverbs.provider.ring.WqeOpcode;
import io.softverbs.provider.tap.CapturedPacket;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.StringJoiner;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Turns what one device and its application do into events. It only looks, so a simulation runs as it would without. */
public final class DeviceRecorder implements DeviceObserver, Timeline {
    /** How many bytes of each access are kept. */
    private static final int DATA_BYTES = 256;

    private final Recording recording;
    private final Lane lane;
    private final ThreadLocal<RepeatedReads> reads = ThreadLocal.withInitial(RepeatedReads::new);

    // The rest is guarded by the engine's lock.

    /** Whether the last check of each span was for one of the device's own requests. */
    private final Map<Span, Boolean> localSpans = new WeakHashMap<>();

    // A transport numbers a message just after its fetch, so the event is completed at the next fetch or packet.
    private @Nullable Event unnumberedFetch;
    private @Nullable Message unnumberedMessage;

    /** The event whose CQE has been begun. It is added before the application can poll that. */
    private @Nullable Event unpublished;

    public DeviceRecorder(Recording recording, String deviceName) {
        this.recording = recording;
        lane = recording.laneOf(deviceName);
    }

    public Recording recording() {
        return recording;
    }

    private Event event(String kind) {
        return new Event(lane.index, kind);
    }

    private Event event(String kind, Object queue) {
        Event event = event(kind);
        event.queue = queue;
        return event;
    }

    private void addByCaller(Event event) {
        reads.get().clear();
        recording.add(event.byCaller());
    }

    @Override
    public void onSendPosted(Qp qp, QueuePairConfig config, int ordinal, WqeOpcode operation, SendRequest request) {
        Event event = event("post", qp).about(qp.sendQueue.ring, ordinal);
        describe(event, request)
                .put("op", operation.opcode.name())
                .flag("signaled", request.isSignaled() || config.has(QueuePairConfig.Flag.SIGNAL_ALL))
                .flag("inline", request.isInline())
                .flag("fenced", request.isFenced())
                .flag("fetches", operation.fetchesData)
                .put("wqe", WqeDump.ofNewest(qp.sendQueue.ring, qp.type));
        if (operation.hasRemoteAddress) {
            event.fields.hex("address", request.remoteAddress()).hex("rkey", request.remoteKey());
        }
        addByCaller(event);
    }

    @Override
    public void onReceivePosted(Object owner, ReceiveRing ring, int slot, ReceiveRequest request) {
        Event event = event("post", owner).about(ring, slot);
        describe(event, request).put("op", "RECEIVE").put("wqe", WqeDump.ofSlot(ring, slot));
        addByCaller(event);
    }

    private static Fields describe(Event event, WorkRequest<?> request) {
        StringJoiner entries = new StringJoiner(",");
        for (int i = 0; i < request.sgeCount(); i++) {
            entries.add(Hex.of(request.sgeKey(i)) + " " + Hex.of(request.sgeAddress(i)) + " " + request.sgeLength(i));
        }
        return event.fields.put("id", Long.toString(request.id())).put("sges", entries.toString());
    }

    @Override
    public void onFetched(Qp qp, int ordinal, Message message) {
        numberLastFetch();
        Event event = event("fetch", qp).about(qp.sendQueue.ring, ordinal);
        boolean addressed = qp.type == QueuePairType.UD || qp.type == QueuePairType.DC_INITIATOR;
        event.fields
                .put("op", message.operation().opcode.name())
                .put("length", message.length())
                .flag("local", message.operation().isLocal);
        String stream = FrameSummary.streamOf(qp);
        if (stream != null) {
            event.fields.put("stream", stream);
        } else {
            event.fields.put(
                    "toQp",
                    addressed
                            ? message.destination().queuePair()
                            : qp.attributes().remoteQueuePair());
        }
        unnumberedFetch = event;
        unnumberedMessage = message;
        recording.add(event);
    }

    private void numberLastFetch() {
        if (unnumberedFetch != null && unnumberedMessage != null) {
            synchronized (recording) {
                unnumberedFetch
                        .fields
                        .put("psn", unnumberedMessage.sequence().first)
                        .put("psns", unnumberedMessage.sequence().count);
            }
        }
        unnumberedFetch = null;
        unnumberedMessage = null;
    }

    @Override
    public void onDma(Span span, boolean write, boolean local) {
        localSpans.put(span, local);
    }

    @Override
    public void onDmaDone(Span span, int bytes, boolean write) {
        byte[] data = new byte[Math.min(bytes, DATA_BYTES)];
        span.memory().get(span.index(), data);
        Event event = event("dma").about(span.region(), span.regionOffset(), bytes);
        event.fields
                .flag("write", write)
                .flag("local", localSpans.getOrDefault(span, false))
                .put("data", HexFormat.of().formatHex(data));
        recording.add(event);
    }

    @Override
    public void onRegionAccess(Region region, long offset, long length, boolean write) {
        if (write || offset < 0 || length <= 0 || length > region.pages().length() - offset) {
            return;
        }
        String data = contents(region, offset, length);
        RepeatedReads own = reads.get();
        synchronized (recording) {
            if (length <= DATA_BYTES && own.repeats(region, offset, length, data)) {
                return;
            }
        }
        Event event = event("read").about(region, offset, length).byCaller();
        event.fields.put("data", data);
        own.add(region, offset, length, data, event);
        recording.add(event);
    }

    @Override
    public void onRegionWritten(Region region, long offset, long length) {
        Event event = event("write").about(region, offset, length);
        event.fields.put("data", contents(region, offset, length));
        addByCaller(event);
    }

    private static String contents(Region region, long offset, long length) {
        byte[] data = new byte[(int) Math.min(length, DATA_BYTES)];
        region.pages().get(offset, data, 0, data.length);
        return HexFormat.of().formatHex(data);
    }

    @Override
    public void onFinished(Qp qp, WorkRing ring, int slot, CompletionStatus status, @Nullable Cq cq) {
        Event event = event("finish", qp).about(ring, slot);
        event.fields
                .put("id", Long.toString(ring.id(slot)))
                .put("status", status.name())
                .flag("receive", ring instanceof ReceiveRing);
        if (cq != null) {
            event.fields.put("cq", cq.toString());
            unpublished = event;
        }
        recording.add(event);
    }

    @Override
    public void onPublished(CqeRing ring) {
        if (unpublished != null) {
            synchronized (recording) {
                unpublished.fields.put("cqe", CqeDump.ofNewest(ring)).put("text", CqeDump.explanationOfNewest(ring));
            }
            unpublished = null;
        }
    }

    @Override
    public void onPolled(WorkRing ring, int slot, WorkCompletion completion) {
        Event event = event("poll").about(ring, slot);
        event.fields
                .put("id", Long.toString(completion.id()))
                .put("status", completion.status().name());
        if (completion.isSuccess()) {
            event.fields.put("op", completion.opcode().name()).put("length", completion.byteLength());
        } else {
            event.withText(completion.explanation());
        }
        addByCaller(event);
    }

    @Override
    public void onPurged(WorkRing ring, int slot) {
        recording.add(event("purge").about(ring, slot));
    }

    @Override
    public void onStateChanged(Qp qp, QueuePairState previous) {
        Event event = event("state", qp);
        QueuePairState state = qp.state();
        event.fields.put("from", previous.name()).put("to", state.name());
        if (state == QueuePairState.ERR || state == QueuePairState.SQE) {
            event.withText(qp.failureCause());
        } else if (state != QueuePairState.RESET) {
            event.fields.put("attributes", qp.attributes().toString());
        }
        String stream = FrameSummary.streamOf(qp);
        if (stream != null) {
            event.fields.put("stream", stream);
        }
        recording.add(event);
    }

    @Override
    public void onRegistered(Region region) {
        synchronized (recording) {
            lane.regions.add(region);
            recording.add(event("register").about(region, 0, region.pages().length()));
        }
    }

    @Override
    public void onDeregistering(Region region) {
        synchronized (recording) {
            lane.regions.remove(region);
            recording.add(event("deregister").about(region, 0, region.pages().length()));
        }
    }

    @Override
    public void onAsyncEvent(AsyncEvent raised) {
        Event event = event("event").withText(raised.explanation());
        event.fields.put("type", raised.type().name());
        recording.add(event);
    }

    @Override
    public void onConnectionEvent(ConnectionEvent raised) {
        Event event = event("connection").withText(raised.explanation());
        event.fields.put("type", raised.type().name());
        recording.add(event);
    }

    public void onWarning(String warning) {
        recording.add(event("warning").withText(warning));
    }

    /** Notes a fault that a test has caused on this device. */
    public void addFault(String text) {
        recording.add(event("fault").withText(text));
    }

    /** Notes what happens to a simulated thread of this device's node. */
    public void addThreadEvent(String text) {
        recording.add(event("thread").withText(text));
    }

    public void onPacket(CapturedPacket packet) {
        numberLastFetch();
        Event event = event(packet.isOutgoing() ? "send" : "arrive");
        event.fields
                .put("from", packet.from().toString())
                .put("to", packet.to().toString())
                .put("type", packet.kind().name());
        if (packet.fate() != WirePacket.Fate.PASSED) {
            event.fields.put("fate", packet.fate().name());
        }
        PacketFields.describe(packet, event.fields);
        if (packet.isOutgoing()) {
            recording.addDeparture(event);
        } else {
            recording.add(event);
        }
    }

    public void onClosed() {
        synchronized (recording) {
            lane.open = false;
            recording.add(event("close"));
        }
    }

    @Override
    public void mark(String text) {
        addByCaller(event("mark").withText(text));
    }

    @Override
    public void markFailure(String text) {
        recording.markFailure(text);
    }

    @Override
    public void write(Path file) {
        recording.write(file);
    }
}
