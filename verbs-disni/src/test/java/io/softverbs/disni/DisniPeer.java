package io.softverbs.disni;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.ibm.disni.RdmaEndpoint;
import com.ibm.disni.util.MemoryUtils;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.IbvWC;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.Callable;

/** One end of a connection, written against DiSNI's API alone. */
final class DisniPeer {
    static final int BYTES = 4096;

    final RdmaEndpoint endpoint;
    final ByteBuffer buffer = ByteBuffer.allocateDirect(BYTES).order(ByteOrder.nativeOrder());
    final IbvMr region;

    private final Callable<IbvWC> completions;

    /** {@code completions} gives the next completion, or null if there is none yet. */
    DisniPeer(RdmaEndpoint endpoint, Callable<IbvWC> completions) throws IOException {
        this.endpoint = endpoint;
        this.completions = completions;
        region = endpoint.registerMemory(buffer).execute().free().getMr();
    }

    IbvSge entry(int offset, int length) {
        IbvSge entry = new IbvSge();
        entry.setAddr(MemoryUtils.getAddress(buffer) + offset);
        entry.setLength(length);
        entry.setLkey(region.getLkey());
        return entry;
    }

    @SuppressWarnings({"JdkObsolete", "NonApiType"}) // DiSNI takes no other list
    static LinkedList<IbvSge> listOf(IbvSge... entries) {
        return new LinkedList<>(List.of(entries));
    }

    void receive(long id, IbvSge... entries) throws IOException {
        IbvRecvWR request = new IbvRecvWR();
        request.setWr_id(id);
        request.setSg_list(listOf(entries));
        endpoint.postRecv(List.of(request)).execute().free();
    }

    static IbvSendWR request(long id, int opcode, IbvSge... entries) {
        IbvSendWR request = new IbvSendWR();
        request.setWr_id(id);
        request.setOpcode(opcode);
        request.setSend_flags(IbvSendWR.IBV_SEND_SIGNALED);
        request.setSg_list(listOf(entries));
        return request;
    }

    /** Aims a request at this end's memory by its lkey, as DiSNI's own examples do. */
    IbvSendWR target(IbvSendWR request, int offset) {
        request.getRdma().setRemote_addr(region.getAddr() + offset);
        request.getRdma().setRkey(region.getLkey());
        return request;
    }

    void post(IbvSendWR... requests) throws IOException {
        endpoint.postSend(List.of(requests)).execute().free();
    }

    IbvWC next(long id, IbvWC.IbvWcStatus status) throws Exception {
        IbvWC completion = EndpointPair.await(completions);
        assertEquals(id, completion.getWr_id());
        assertEquals(status, IbvWC.IbvWcStatus.valueOf(completion.getStatus()));
        assertEquals(endpoint.getQp().getQp_num(), completion.getQp_num());
        return completion;
    }

    IbvWC succeeded(long id, IbvWC.IbvWcOpcode opcode) throws Exception {
        IbvWC completion = next(id, IbvWC.IbvWcStatus.IBV_WC_SUCCESS);
        assertEquals(opcode.getOpcode(), completion.getOpcode());
        return completion;
    }
}
