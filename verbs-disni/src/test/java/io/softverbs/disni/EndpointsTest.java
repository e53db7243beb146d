package io.softverbs.disni;

import static com.ibm.disni.verbs.IbvSendWR.IBV_WR_RDMA_READ;
import static com.ibm.disni.verbs.IbvSendWR.IBV_WR_RDMA_WRITE;
import static com.ibm.disni.verbs.IbvSendWR.IBV_WR_SEND;
import static com.ibm.disni.verbs.IbvWC.IbvWcOpcode.IBV_WC_RDMA_READ;
import static com.ibm.disni.verbs.IbvWC.IbvWcOpcode.IBV_WC_RDMA_WRITE;
import static com.ibm.disni.verbs.IbvWC.IbvWcOpcode.IBV_WC_RECV;
import static com.ibm.disni.verbs.IbvWC.IbvWcOpcode.IBV_WC_SEND;
import static io.softverbs.disni.DisniPeer.request;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.SVCPostSend;
import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** DiSNI's active and passive endpoints on each transport. */
@ParameterizedClass
@CsvSource({
    "iwarp:127.0.0.1?rfc7306=true, true",
    "iwarp:127.0.0.1?rfc7306=true, false",
    "roce:127.0.0.1:0, true",
    "roce:127.0.0.1:0, false",
    "loop?fabric=disni, true"
})
class EndpointsTest {
    @Parameter(0)
    String spec;

    @Parameter(1)
    boolean active;

    private final CapturedLog log = new CapturedLog();
    private Device device;
    private EndpointPair ends;
    private DisniPeer client;
    private DisniPeer server;

    @BeforeEach
    void connect() throws Exception {
        device = Verbs.open(spec);
        Disni.install(device);
        ends = new EndpointPair(active);
        client = ends.client;
        server = ends.server;
    }

    @AfterEach
    void close() throws IOException {
        ends.close();
        device.close();
        log.close();
    }

    @Test
    void theAcceptingSideSendsFirstWithMoreEntriesThanItAskedFor() throws Exception {
        client.receive(1, client.entry(100, 4), client.entry(0, 100));
        server.buffer.putInt(8, 11).putInt(40, 22).putInt(80, 33);
        server.post(request(2, IBV_WR_SEND, server.entry(8, 4), server.entry(40, 4), server.entry(80, 4)));
        server.succeeded(2, IBV_WC_SEND);
        assertEquals(12, client.succeeded(1, IBV_WC_RECV).getByte_len());
        assertEquals(
                List.of(11, 22, 33),
                Stream.of(100, 0, 4).map(client.buffer::getInt).toList());
        assertEquals(client.endpoint.getDstAddr(), server.endpoint.getSrcAddr());
        assertEquals(client.endpoint.getSrcAddr(), server.endpoint.getDstAddr());
    }

    @Test
    void onlyTheFirstNumSgeEntriesArePosted() throws Exception {
        client.receive(1, client.entry(0, 1000));
        IbvSendWR send = request(2, IBV_WR_SEND, server.entry(0, 64), server.entry(64, 500));
        send.setNum_sge(1);
        server.post(send);
        assertEquals(64, client.succeeded(1, IBV_WC_RECV).getByte_len());

        send.setNum_sge(3);
        assertThrows(IOException.class, () -> server.post(send));
        log.await("num_sge is 3, but sg_list has 2 entries");

        IbvRecvWR receive = new IbvRecvWR();
        receive.setWr_id(3);
        receive.setSg_list(DisniPeer.listOf(client.entry(0, 8), client.entry(8, 1000)));
        receive.setNum_sge(1);
        client.endpoint.postRecv(List.of(receive)).execute().free();
        send.setNum_sge(1);
        server.post(send);
        client.next(3, IbvWC.IbvWcStatus.IBV_WC_LOC_LEN_ERR);
    }

    @Test
    void anUnsignaledWriteIsFollowedByARead() throws Exception {
        client.buffer.putLong(0, 42);
        IbvSendWR write = server.target(request(1, IBV_WR_RDMA_WRITE, client.entry(0, 8)), 64);
        write.setSend_flags(0);
        client.post(write, server.target(request(2, IBV_WR_RDMA_READ, client.entry(16, 8)), 64));
        assertEquals(8, client.succeeded(2, IBV_WC_RDMA_READ).getByte_len());
        assertEquals(42, server.buffer.getLong(64));
        assertEquals(42, client.buffer.getLong(16));
    }

    @Test
    void immediateDataArrives() throws Exception {
        server.receive(1);
        IbvSendWR write = server.target(request(2, IbvSendWR.IBV_WR_RDMA_WRITE_WITH_IMM, client.entry(0, 8)), 0);
        write.setImm_data(0x01020304);
        client.post(write);
        client.succeeded(2, IBV_WC_RDMA_WRITE);
        assertEquals(
                0x01020304,
                server.succeeded(1, IbvWC.IbvWcOpcode.IBV_WC_RECV_RDMA_WITH_IMM).getImm_data());

        server.receive(3);
        IbvSendWR send = request(4, IbvSendWR.IBV_WR_SEND_WITH_IMM);
        send.setImm_data(7);
        if (device.supports(Capability.SEND_WITH_IMM)) {
            client.post(send);
            IbvWC completion = server.succeeded(3, IBV_WC_RECV);
            assertEquals(7, completion.getImm_data());
            assertEquals(2, completion.getWc_flags());
        } else {
            assertThrows(IOException.class, () -> client.post(send));
            log.await("WARNING postSend failed", "SEND_WITH_IMM");
        }
    }

    @Test
    void aPreparedCallIsACopyThatChangesOnlyThroughItsModifiers() throws Exception {
        IbvSendWR original = server.target(request(0, IBV_WR_RDMA_READ, client.entry(0, 8)), 0);
        SVCPostSend call = client.endpoint.postSend(List.of(original));
        original.setOpcode(IBV_WR_SEND);
        original.getSge(0).setLkey(0);
        ByteBuffer other = ByteBuffer.allocateDirect(512).order(ByteOrder.nativeOrder());
        IbvMr otherRegion = client.endpoint.registerMemory(other).execute().getMr();
        SVCPostSend.SendWRMod modifier = call.getWrMod(0);
        for (int i = 0; i < 50; i++) {
            IbvMr sink = i % 2 == 0 ? client.region : otherRegion;
            server.buffer.putInt(4 * i, 1000 + i);
            modifier.setWr_id(i);
            modifier.getRdmaMod().setRemote_addr(server.region.getAddr() + 4L * i);
            modifier.getSgeMod(0).setAddr(sink.getAddr() + 8L * i);
            modifier.getSgeMod(0).setLkey(sink.getLkey());
            modifier.getSgeMod(0).setLength(4);
            call.execute();
            assertEquals(4, client.succeeded(i, IBV_WC_RDMA_READ).getByte_len());
            assertEquals(1000 + i, (i % 2 == 0 ? client.buffer : other).getInt(8 * i));
        }
        assertTrue(call.isValid());
        assertFalse(call.free().isValid());
    }

    @Test
    void atomicsRunOnMemoryThatIsRegisteredByAddress() throws Exception {
        int rights = IbvMr.IBV_ACCESS_LOCAL_WRITE | IbvMr.IBV_ACCESS_REMOTE_ATOMIC;
        IbvMr word = server.endpoint
                .getPd()
                .regMr(server.region.getAddr() + 64, 8, rights)
                .execute()
                .getMr();
        server.buffer.putLong(64, 40);
        IbvSendWR add = request(1, IbvSendWR.IBV_WR_ATOMIC_FETCH_AND_ADD, client.entry(0, 8));
        IbvSendWR swap = request(2, IbvSendWR.IBV_WR_ATOMIC_CMP_AND_SWP, client.entry(8, 8));
        for (IbvSendWR atomic : List.of(add, swap)) {
            atomic.getAtomic().setRemote_addr(word.getAddr());
            atomic.getAtomic().setRkey(word.getRkey());
        }
        add.getAtomic().setCompare_add(2);
        swap.getAtomic().setCompare_add(42);
        swap.getAtomic().setSwap(7);
        client.post(add, swap);
        client.succeeded(1, IbvWC.IbvWcOpcode.IBV_WC_FETCH_ADD);
        client.succeeded(2, IbvWC.IbvWcOpcode.IBV_WC_COMP_SWAP);
        assertEquals(40, client.buffer.getLong(0));
        assertEquals(7, server.buffer.getLong(64));
    }

    @Test
    void aFailureReachesItsEndpointAndIsExplainedInTheLog() throws Exception {
        client.post(server.target(request(1, IBV_WR_RDMA_READ, client.entry(0, 8)), DisniPeer.BYTES - 7));
        client.next(1, IbvWC.IbvWcStatus.IBV_WC_REM_ACCESS_ERR);
        log.await("WARNING request 1", "REM_ACCESS_ERR", "1 byte past the end");
        log.await("WARNING", "QP_ACCESS_ERR");
    }

    @Test
    void aDeregisteredKeyIsRefused() throws Exception {
        SVCPostSend call =
                client.endpoint.postSend(List.of(server.target(request(1, IBV_WR_RDMA_WRITE, client.entry(0, 8)), 0)));
        call.execute();
        client.succeeded(1, IBV_WC_RDMA_WRITE);
        client.endpoint.deregisterMemory(client.region);
        call.execute();
        client.next(1, IbvWC.IbvWcStatus.IBV_WC_LOC_PROT_ERR);
        log.await("WARNING", "deregistered");
    }

    @Test
    void aDisconnectFlushesAndReachesBothEnds() throws Exception {
        client.receive(1, client.entry(0, 8));
        assertEquals(0, client.endpoint.getIdPriv().disconnect());
        client.next(1, IbvWC.IbvWcStatus.IBV_WC_WR_FLUSH_ERR);
        EndpointPair.await(() -> client.endpoint.isClosed() && server.endpoint.isClosed());
        assertEquals(IbvQP.IBV_QPS_ERR, client.endpoint.getQp().getState());
        ends.close();
        assertEquals(List.of(), log.warnings());
    }
}
