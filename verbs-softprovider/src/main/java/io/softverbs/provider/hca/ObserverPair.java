package io.softverbs.provider.hca;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.provider.memory.Region;
import io.softverbs.provider.memory.Span;
import io.softverbs.provider.ring.CqeRing;
import io.softverbs.provider.ring.ReceiveRing;
import io.softverbs.provider.ring.WorkRing;
import io.softverbs.provider.ring.WqeOpcode;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lets two observers watch one device. */
record ObserverPair(DeviceObserver first, DeviceObserver second) implements DeviceObserver {

    @Override
    public void onVerb() {
        first.onVerb();
        second.onVerb();
    }

    @Override
    public void onPoll() {
        first.onPoll();
        second.onPoll();
    }

    @Override
    public void onRegionAccess(Region region, long offset, long length, boolean write) {
        first.onRegionAccess(region, offset, length, write);
        second.onRegionAccess(region, offset, length, write);
    }

    @Override
    public void onMemoryPolled() {
        first.onMemoryPolled();
        second.onMemoryPolled();
    }

    @Override
    public void onSendPosted(Qp qp, QueuePairConfig config, int ordinal, WqeOpcode operation, SendRequest request) {
        first.onSendPosted(qp, config, ordinal, operation, request);
        second.onSendPosted(qp, config, ordinal, operation, request);
    }

    @Override
    public void onReceivePosted(Object owner, ReceiveRing ring, int slot, ReceiveRequest request) {
        first.onReceivePosted(owner, ring, slot, request);
        second.onReceivePosted(owner, ring, slot, request);
    }

    @Override
    public boolean mayFetch(Qp qp) {
        return first.mayFetch(qp) && second.mayFetch(qp);
    }

    @Override
    public boolean maySend(Qp qp, int ordinal, Message message) {
        return first.maySend(qp, ordinal, message) && second.maySend(qp, ordinal, message);
    }

    @Override
    public @Nullable WeakOrder weakOrderOf(Qp qp) {
        WeakOrder order = first.weakOrderOf(qp);
        return order != null ? order : second.weakOrderOf(qp);
    }

    @Override
    public void onRevoking(int key) {
        first.onRevoking(key);
        second.onRevoking(key);
    }

    @Override
    public void onFetched(Qp qp, int ordinal, Message message) {
        first.onFetched(qp, ordinal, message);
        second.onFetched(qp, ordinal, message);
    }

    @Override
    public void onFinished(Qp qp, WorkRing ring, int slot, CompletionStatus status, @Nullable Cq cq) {
        first.onFinished(qp, ring, slot, status, cq);
        second.onFinished(qp, ring, slot, status, cq);
    }

    @Override
    public void onStateChanged(Qp qp, QueuePairState previous) {
        first.onStateChanged(qp, previous);
        second.onStateChanged(qp, previous);
    }

    @Override
    public void onEmptied(WorkRing ring) {
        first.onEmptied(ring);
        second.onEmptied(ring);
    }

    @Override
    public void onRegistered(Region region) {
        first.onRegistered(region);
        second.onRegistered(region);
    }

    @Override
    public void onDeregistering(Region region) {
        first.onDeregistering(region);
        second.onDeregistering(region);
    }

    @Override
    public void flushLog() {
        first.flushLog();
        second.flushLog();
    }

    @Override
    public List<String> takeReports() {
        return Stream.concat(first.takeReports().stream(), second.takeReports().stream())
                .toList();
    }

    @Override
    public void onDma(Span span, boolean write, boolean local) {
        first.onDma(span, write, local);
        second.onDma(span, write, local);
    }

    @Override
    public void onDmaDone(Span span, int bytes, boolean write) {
        first.onDmaDone(span, bytes, write);
        second.onDmaDone(span, bytes, write);
    }

    @Override
    public void onPolled(WorkRing queue, int slot, WorkCompletion completion) {
        first.onPolled(queue, slot, completion);
        second.onPolled(queue, slot, completion);
    }

    @Override
    public void onPurged(WorkRing queue, int slot) {
        first.onPurged(queue, slot);
        second.onPurged(queue, slot);
    }

    @Override
    public void onRegionWritten(Region region, long offset, long length) {
        first.onRegionWritten(region, offset, length);
        second.onRegionWritten(region, offset, length);
    }

    @Override
    public void onPublished(CqeRing ring) {
        first.onPublished(ring);
        second.onPublished(ring);
    }

    @Override
    public void onAsyncEvent(AsyncEvent event) {
        first.onAsyncEvent(event);
        second.onAsyncEvent(event);
    }

    @Override
    public void onConnectionEvent(ConnectionEvent event) {
        first.onConnectionEvent(event);
        second.onConnectionEvent(event);
    }
}
