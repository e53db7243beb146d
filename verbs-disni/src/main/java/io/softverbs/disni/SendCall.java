package io.softverbs.disni;

import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.SVCPostSend;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePair;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.List;

/** A prepared chain of sends. It copies DiSNI's requests when it is made, and changes only through its modifiers. */
final class SendCall extends SVCPostSend {
    private final QueuePair queuePair;
    private final Work[] chain;
    private boolean valid = true;

    SendCall(Handles.Qp queuePair, List<IbvSendWR> requests) {
        this.queuePair = queuePair.real;
        chain = requests.stream()
                .map(request -> new Work(queuePair.domain, request))
                .toArray(Work[]::new);
        for (int i = 1; i < chain.length; i++) {
            chain[i - 1].request.next(chain[i].request);
        }
    }

    /**
     * DiSNI puts an immediate on the wire in the host's byte order, and the API in big-endian. This converts in either
     * direction.
     */
    static int convertImmediate(int immediate) {
        return ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN) ? immediate : Integer.reverseBytes(immediate);
    }

    @Override
    public SVCPostSend execute() throws IOException {
        try {
            for (Work work : chain) {
                work.fillRequest();
            }
            if (chain.length > 0) {
                queuePair.postSend(chain[0].request);
            }
            return this;
        } catch (VerbsException | IllegalArgumentException e) {
            throw Reports.refusal("postSend", e);
        }
    }

    @Override
    public SendWRMod getWrMod(int index) {
        return chain[index];
    }

    @Override
    public boolean isValid() {
        return valid;
    }

    @Override
    public SVCPostSend free() {
        valid = false;
        return this;
    }

    private static final class Work implements SendWRMod, RdmaMod {
        final SendRequest request = new SendRequest();

        private final SgeCopy[] entries;
        private final int opcode;
        private final int immediate;
        private final long compareOrAdd;
        private final long swap;
        private int flags;
        private long remoteAddress;
        private int remoteKey;
        private int reserved;

        Work(Handles.Pd domain, IbvSendWR source) {
            request.id(source.getWr_id());
            entries = SgeCopy.copyOf(domain, source.getSg_list(), source.getNum_sge());
            opcode = source.getOpcode();
            flags = source.getSend_flags();
            immediate = convertImmediate(source.getImm_data());
            boolean atomic = opcode >= IbvSendWR.IBV_WR_ATOMIC_CMP_AND_SWP;
            remoteAddress = atomic
                    ? source.getAtomic().getRemote_addr()
                    : source.getRdma().getRemote_addr();
            remoteKey = atomic ? source.getAtomic().getRkey() : source.getRdma().getRkey();
            compareOrAdd = source.getAtomic().getCompare_add();
            swap = source.getAtomic().getSwap();
        }

        void fillRequest() {
            switch (opcode) {
                case IbvSendWR.IBV_WR_SEND -> request.send();
                case IbvSendWR.IBV_WR_SEND_WITH_IMM -> request.send().immediate(immediate);
                case IbvSendWR.IBV_WR_RDMA_WRITE -> request.write(remoteAddress, remoteKey);
                case IbvSendWR.IBV_WR_RDMA_WRITE_WITH_IMM ->
                    request.write(remoteAddress, remoteKey).immediate(immediate);
                case IbvSendWR.IBV_WR_RDMA_READ -> request.read(remoteAddress, remoteKey);
                case IbvSendWR.IBV_WR_ATOMIC_CMP_AND_SWP ->
                    request.compareAndSwap(remoteAddress, remoteKey, compareOrAdd, swap);
                case IbvSendWR.IBV_WR_ATOMIC_FETCH_AND_ADD ->
                    request.fetchAndAdd(remoteAddress, remoteKey, compareOrAdd);
                default -> throw new VerbsException(Errno.EINVAL, "the opcode " + opcode + " is unknown");
            }
            boolean inline = has(IbvSendWR.IBV_SEND_INLINE);
            request.clearSges()
                    .inline(inline)
                    .signaled(has(IbvSendWR.IBV_SEND_SIGNALED))
                    .solicited(has(IbvSendWR.IBV_SEND_SOLICITED))
                    .fenced(has(IbvSendWR.IBV_SEND_FENCE));
            for (SgeCopy entry : entries) {
                if (inline) {
                    entry.addInlineTo(request);
                } else {
                    entry.addTo(request);
                }
            }
        }

        private boolean has(int flag) {
            return (flags & flag) != 0;
        }

        @Override
        public void setWr_id(long id) {
            request.id(id);
        }

        @Override
        public long getWr_id() {
            return request.id();
        }

        @Override
        public void setSend_flags(int newFlags) {
            flags = newFlags;
        }

        @Override
        public int getSend_flags() {
            return flags;
        }

        @Override
        public int getNum_sge() {
            return entries.length;
        }

        @Override
        public int getOpcode() {
            return opcode;
        }

        @Override
        public RdmaMod getRdmaMod() {
            return this;
        }

        @Override
        public SgeMod getSgeMod(int index) {
            return entries[index];
        }

        @Override
        public void setRemote_addr(long address) {
            remoteAddress = address;
        }

        @Override
        public long getRemote_addr() {
            return remoteAddress;
        }

        @Override
        public void setRkey(int key) {
            remoteKey = key;
        }

        @Override
        public int getRkey() {
            return remoteKey;
        }

        @Override
        public void setReserved(int value) {
            reserved = value;
        }

        @Override
        public int getReserved() {
            return reserved;
        }
    }
}
