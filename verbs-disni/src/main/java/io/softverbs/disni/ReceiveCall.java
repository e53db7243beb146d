package io.softverbs.disni;

import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.SVCPostRecv;
import io.softverbs.api.QueuePair;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.util.List;

/** A prepared chain of receives. */
final class ReceiveCall extends SVCPostRecv {
    private final QueuePair queuePair;
    private final ReceiveRequest[] chain;
    private boolean valid = true;

    ReceiveCall(Handles.Qp queuePair, List<IbvRecvWR> requests) {
        this.queuePair = queuePair.real;
        chain = requests.stream()
                .map(request -> convert(queuePair.domain, request))
                .toArray(ReceiveRequest[]::new);
        for (int i = 1; i < chain.length; i++) {
            chain[i - 1].next(chain[i]);
        }
    }

    private static ReceiveRequest convert(Handles.Pd domain, IbvRecvWR source) {
        ReceiveRequest request = new ReceiveRequest().id(source.getWr_id());
        for (SgeCopy entry : SgeCopy.copyOf(domain, source.getSg_list(), source.getNum_sge())) {
            entry.addTo(request);
        }
        return request;
    }

    @Override
    public SVCPostRecv execute() throws IOException {
        try {
            if (chain.length > 0) {
                queuePair.postReceive(chain[0]);
            }
            return this;
        } catch (VerbsException e) {
            throw Reports.refusal("postRecv", e);
        }
    }

    @Override
    public RecvWRMod getWrMod(int index) {
        return chain[index]::id;
    }

    @Override
    public boolean isValid() {
        return valid;
    }

    @Override
    public SVCPostRecv free() {
        valid = false;
        return this;
    }
}
