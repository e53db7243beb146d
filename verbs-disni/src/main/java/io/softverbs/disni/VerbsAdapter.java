package io.softverbs.disni;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvCompChannel;
import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaVerbs;
import com.ibm.disni.verbs.SVCDeregMr;
import com.ibm.disni.verbs.SVCPollCq;
import com.ibm.disni.verbs.SVCPostRecv;
import com.ibm.disni.verbs.SVCPostSend;
import com.ibm.disni.verbs.SVCRegMr;
import com.ibm.disni.verbs.SVCReqNotify;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionQueueConfig;
import io.softverbs.disni.internal.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Implements DiSNI's verbs on the verbs API. */
final class VerbsAdapter extends RdmaVerbs {
    // The native library's answer to a query about on-demand paging on a device that lacks it.
    private static final int UNSUPPORTED = -1;

    @Override
    public IbvPd allocPd(IbvContext context) throws IOException {
        return Reports.call("allocPd", () -> new Handles.Pd((Context) context));
    }

    @Override
    public IbvCompChannel createCompChannel(IbvContext context) throws IOException {
        return Reports.call("createCompChannel", () -> new Handles.CompChannel((Context) context));
    }

    @Override
    public IbvCQ createCQ(IbvContext context, @Nullable IbvCompChannel channel, int capacity, int vector)
            throws IOException {
        return Reports.call("createCQ", () -> {
            CompletionQueueConfig config =
                    CompletionQueueConfig.ofCapacity(capacity).vector(vector);
            Handles.CompChannel ownChannel = (Handles.CompChannel) channel;
            if (ownChannel != null) {
                config.channel(ownChannel.real);
            }
            Context own = (Context) context;
            return new Handles.Cq(own, ownChannel, own.device.createCompletionQueue(config));
        });
    }

    @Override
    public boolean getCqEvent(IbvCompChannel channel, IbvCQ queue, int timeout) throws IOException {
        return Reports.call(
                "getCqEvent", () -> ((Handles.CompChannel) channel).real.awaitEvent(Reports.timeout(timeout)) != null);
    }

    @Override
    public int ackCqEvents(IbvCQ queue, int count) {
        return 0;
    }

    /** Registers the whole buffer, whatever its position and limit, as DiSNI does. */
    @Override
    public SVCRegMr regMr(IbvPd pd, ByteBuffer buffer, int access) throws IOException {
        long address = Reports.call("regMr", () -> RawMemory.addressOf(buffer));
        return new Calls.Register((Handles.Pd) pd, buffer.duplicate().clear(), address, access);
    }

    @Override
    public SVCRegMr regMr(IbvPd pd, long address, int length, int access) throws IOException {
        ByteBuffer buffer = Reports.call("regMr", () -> RawMemory.wrap(address, length));
        return new Calls.Register((Handles.Pd) pd, buffer, address, access);
    }

    @Override
    public SVCDeregMr deregMr(IbvMr region) {
        return new Calls.Deregister((Handles.Mr) region);
    }

    @Override
    public int queryOdpSupport(IbvContext context) {
        return UNSUPPORTED;
    }

    @Override
    public int expPrefetchMr(IbvMr region, long address, int length) {
        return UNSUPPORTED;
    }

    @Override
    public SVCPostSend postSend(IbvQP queuePair, List<IbvSendWR> requests, @Nullable List<IbvSendWR> badRequests)
            throws IOException {
        return Reports.call("postSend", () -> new SendCall((Handles.Qp) queuePair, requests));
    }

    @Override
    public SVCPostRecv postRecv(IbvQP queuePair, List<IbvRecvWR> requests, @Nullable List<IbvRecvWR> badRequests)
            throws IOException {
        return Reports.call("postRecv", () -> new ReceiveCall((Handles.Qp) queuePair, requests));
    }

    @Override
    public SVCPollCq pollCQ(IbvCQ queue, IbvWC[] completions, int max) {
        return new PollCall(((Handles.Cq) queue).real, completions, max);
    }

    @Override
    public SVCReqNotify reqNotifyCQ(IbvCQ queue, boolean solicitedOnly) {
        CompletionQueue real = ((Handles.Cq) queue).real;
        return new Calls.Arm(solicitedOnly ? real::requestSolicitedNotification : real::requestNotification);
    }

    @Override
    public int destroyCompChannel(IbvCompChannel channel) {
        return ((Handles.CompChannel) channel).destroy();
    }

    @Override
    public int deallocPd(IbvPd pd) {
        return Handles.destroy("deallocPd", ((Handles.Pd) pd).real::close, pd::close);
    }

    @Override
    public int destroyCQ(IbvCQ queue) {
        return Handles.destroy("destroyCQ", ((Handles.Cq) queue).real::close, queue::close);
    }
}
