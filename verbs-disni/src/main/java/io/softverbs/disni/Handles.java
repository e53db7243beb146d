package io.softverbs.disni;

import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvCompChannel;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Subclasses of DiSNI's handle classes, each of which wraps an object of the verbs API. DiSNI's {@code close} only
 * marks a handle as closed, and frees nothing.
 */
final class Handles {
    private Handles() {}

    /** Closes an object and, unless that is refused, marks its handle. It returns the errno. */
    static int destroy(String verb, Runnable close, Runnable mark) {
        int errno = Reports.errnoOf(verb, close);
        if (errno == 0) {
            mark.run();
        }
        return errno;
    }

    static final class Pd extends IbvPd {
        final ProtectionDomain real;
        /** The regions by their rkey, which a DiSNI program sees as both keys. */
        final Map<Integer, Mr> regions = new ConcurrentHashMap<>();

        Pd(Context context) throws IOException {
            super(context);
            real = context.device.allocateProtectionDomain();
        }
    }

    /** DiSNI programs hand out the lkey where the rkey is due, so they are shown the rkey as both. */
    static final class Mr extends IbvMr {
        final MemoryRegion real;
        final Pd domain;

        Mr(Pd domain, MemoryRegion real, int access) throws IOException {
            super(
                    domain.getContext(),
                    real.address(),
                    (int) real.length(),
                    access,
                    real.remoteKey(),
                    real.remoteKey(),
                    real.remoteKey());
            this.real = real;
            this.domain = domain;
        }
    }

    /**
     * DiSNI destroys a channel before its queue and ignores the EBUSY, so closing the last queue closes the channel
     * too.
     */
    static final class CompChannel extends IbvCompChannel {
        final CompletionChannel real;
        private int queues;
        private boolean doomed;

        CompChannel(Context context) throws IOException {
            super(0, context);
            real = context.device.createCompletionChannel();
        }

        synchronized void onQueueCreated() {
            queues++;
        }

        synchronized void onQueueDestroyed() {
            if (--queues == 0 && doomed) {
                destroy();
            }
        }

        synchronized int destroy() {
            doomed = true;
            return queues > 0 ? Errno.EBUSY.value() : Handles.destroy("destroyCompChannel", real::close, this::close);
        }
    }

    static final class Cq extends IbvCQ {
        final CompletionQueue real;

        Cq(Context context, @Nullable CompChannel channel, CompletionQueue real) throws IOException {
            super(context, channel, 0);
            this.real = real;
            cqe = real.capacity();
            if (channel != null) {
                channel.onQueueCreated();
            }
        }

        @Override
        public synchronized void close() {
            if (isOpen() && channel instanceof CompChannel own) {
                own.onQueueDestroyed();
            }
            super.close();
        }
    }

    static final class Qp extends IbvQP {
        final QueuePair real;
        final Pd domain;

        Qp(QueuePair real, Pd domain, IbvQPInitAttr attributes) throws IOException {
            super(real.number());
            this.real = real;
            this.domain = domain;
            pd = domain;
            context = domain.getContext();
            send_cq = attributes.getSend_cq();
            recv_cq = attributes.getRecv_cq();
            qp_type = IBV_QPT_RC;
        }

        @Override
        public int getState() {
            return real.state().value();
        }
    }
}
