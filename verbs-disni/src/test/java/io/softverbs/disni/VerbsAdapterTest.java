package io.softverbs.disni;

import static com.ibm.disni.verbs.RdmaCmEvent.EventType.RDMA_CM_EVENT_ADDR_RESOLVED;
import static com.ibm.disni.verbs.RdmaCmEvent.EventType.RDMA_CM_EVENT_ESTABLISHED;
import static com.ibm.disni.verbs.RdmaCmEvent.EventType.RDMA_CM_EVENT_REJECTED;
import static com.ibm.disni.verbs.RdmaCmEvent.EventType.RDMA_CM_EVENT_ROUTE_RESOLVED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.disni.util.MemoryUtils;
import com.ibm.disni.util.NativeAffinity;
import com.ibm.disni.verbs.IbvCQ;
import com.ibm.disni.verbs.IbvCompChannel;
import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaConnParam;
import com.ibm.disni.verbs.RdmaEventChannel;
import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.Listener;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** A client on DiSNI's plain verbs, and a server on the verbs API that shows what reaches the wire. */
class VerbsAdapterTest {
    private final CapturedLog log = new CapturedLog();
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(64);
    private Device serverDevice;
    private Listener listener;
    private RdmaEventChannel events;
    private RdmaCmId id;
    private IbvPd pd;
    private IbvCompChannel channel;
    private IbvCQ cq;
    private IbvQP qp;

    @BeforeAll
    static void useSoftverbs() {
        Disni.install();
    }

    @AfterEach
    void close() throws IOException {
        System.clearProperty("softverbs.device");
        System.clearProperty("softverbs.disni.peerUdpPort");
        if (id != null) {
            id.destroyEp();
        }
        if (serverDevice != null) {
            serverDevice.close();
        }
        log.close();
    }

    private void prepare(String serverSpec) throws IOException {
        serverDevice = Verbs.open(serverSpec);
        listener = Listener.open(serverDevice, 0);
        prepareClient(listener.address().port(), listener.address().lid());
    }

    private void prepareClient(int port, int udpPort) throws IOException {
        System.setProperty("softverbs.disni.peerUdpPort", String.valueOf(udpPort));
        events = RdmaEventChannel.createEventChannel();
        id = events.createId(RdmaCm.RDMA_PS_TCP);
        id.resolveAddr(null, new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 1000);
        expect(RDMA_CM_EVENT_ADDR_RESOLVED);
        id.resolveRoute(1000);
        expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
        pd = id.getVerbs().allocPd();
        channel = id.getVerbs().createCompChannel();
        cq = id.getVerbs().createCQ(channel, 8, 0);
        IbvQPInitAttr attributes = new IbvQPInitAttr();
        attributes.setQp_type(IbvQP.IBV_QPT_RC);
        attributes.setSend_cq(cq);
        attributes.setRecv_cq(cq);
        attributes.cap().setMax_send_wr(4);
        attributes.cap().setMax_recv_wr(4);
        // The native library ignores a count that is over the device's limit.
        attributes.cap().setMax_send_sge(64);
        attributes.cap().setMax_inline_data(16);
        qp = id.createQP(pd, attributes);
    }

    private RdmaCmEvent expect(RdmaCmEvent.EventType type) throws IOException {
        RdmaCmEvent event = events.getCmEvent(-1);
        assertEquals(type.ordinal(), event.getEvent());
        assertSame(id, event.getConnIdPriv());
        event.ackEvent();
        return event;
    }

    @Test
    void withNoDeviceNamedItUsesIwarpAndSendsPrivateDataAndTheLargestDepths() throws Exception {
        prepare("iwarp:127.0.0.1");
        RdmaConnParam parameters = new RdmaConnParam();
        parameters.setPrivate_data(MemoryUtils.getAddress(buffer.put(new byte[] {1, 2, 3})));
        parameters.setPrivate_data_len((byte) 3);
        id.connect(parameters);
        Connection request = listener.awaitRequest();
        assertArrayEquals(new byte[] {1, 2, 3}, request.remoteParameters().privateData());
        assertEquals(
                serverDevice.limit(Limit.MAX_QP_RD_ATOM),
                request.remoteParameters().initiatorDepth());

        request.reject(new byte[0]);
        assertEquals(ConnectionEvent.REFUSED, expect(RDMA_CM_EVENT_REJECTED).getStatus());
        log.await("WARNING REJECTED", String.valueOf(listener.address().port()));
        assertNull(events.getCmEvent(1));
    }

    @Test
    void onRoceItRaisesTheRetryCountsAndKeepsTheHostsByteOrderOfImmediates() throws Exception {
        System.setProperty("softverbs.device", "roce:127.0.0.1:0");
        prepare("roce:127.0.0.1:0");
        RdmaConnParam tooManyAndNone = new RdmaConnParam();
        tooManyAndNone.setRetry_count((byte) 10);
        id.connect(tooManyAndNone);
        Connection request = listener.awaitRequest();
        assertEquals(7, request.remoteParameters().retryCount());
        assertEquals(7, request.remoteParameters().rnrRetry());
        ProtectionDomain domain = serverDevice.allocateProtectionDomain();
        CompletionQueue received = serverDevice.createCompletionQueue(4);
        ByteBuffer inbox = ByteBuffer.allocate(8);
        request.createQueuePair(domain, QueuePairConfig.reliable(received))
                .postReceive(new ReceiveRequest().sge(domain.register(inbox, Access.LOCAL_WRITE), 0, 8));
        request.accept();
        expect(RDMA_CM_EVENT_ESTABLISHED);

        // Inline, half from a region and half from memory that is not registered.
        IbvMr region = pd.regMr(buffer.putInt(0, 5).limit(1), 0).execute().getMr();
        assertEquals(buffer.capacity(), region.getLength());
        ByteBuffer unregistered = ByteBuffer.allocateDirect(4).putInt(6);
        IbvSendWR send = DisniPeer.request(
                1, IbvSendWR.IBV_WR_SEND_WITH_IMM, entry(buffer, region.getLkey()), entry(unregistered, 0));
        send.setSend_flags(IbvSendWR.IBV_SEND_INLINE | IbvSendWR.IBV_SEND_SIGNALED);
        send.setImm_data(0x01020304);
        cq.reqNotification(false).execute();
        assertFalse(channel.getCqEvent(cq, 1));
        qp.postSend(List.of(send), null).execute();
        assertTrue(channel.getCqEvent(cq, -1));

        WorkCompletion[] batch = WorkCompletion.array(1);
        assertEquals(1, received.poll(batch, Duration.ofSeconds(30)));
        assertEquals(
                ByteBuffer.allocate(4).order(ByteOrder.nativeOrder()).putInt(0, 0x01020304),
                ByteBuffer.allocate(4).putInt(0, batch[0].immediate()));
        assertEquals(5L << 32 | unregistered.getInt(0), inbox.getLong(0));
    }

    private static IbvSge entry(ByteBuffer memory, int key) {
        IbvSge entry = new IbvSge();
        entry.setAddr(MemoryUtils.getAddress(memory));
        entry.setLength(4);
        entry.setLkey(key);
        return entry;
    }

    @Test
    void destroyingWhatIsInUseReturnsTheErrno() throws Exception {
        prepare("iwarp:127.0.0.1");
        assertEquals(Errno.EBUSY.value(), cq.destroyCQ());
        assertEquals(Errno.EBUSY.value(), pd.deallocPd());
        log.await("WARNING destroyCQ failed", "EBUSY");
        assertEquals(0, id.destroyQP());

        assertEquals(Errno.EBUSY.value(), channel.destroyCompChannel());
        assertEquals(0, cq.destroyCQ());
        assertFalse(channel.isOpen());
        assertEquals(0, pd.deallocPd());
    }

    @Test
    void badCallsThrowAndSayWhy() throws Exception {
        prepare("iwarp:127.0.0.1");
        assertRefused("direct buffer", () -> pd.regMr(ByteBuffer.allocate(8), 0));
        assertRefused("address 0x0", () -> pd.regMr(0, 8, 0));
        assertRefused(
                "ON_DEMAND", () -> pd.regMr(buffer, IbvMr.IBV_ACCESS_ON_DEMAND).execute());
        assertRefused(
                "opcode 99",
                () -> qp.postSend(List.of(DisniPeer.request(1, 99)), null).execute());
        assertRefused(
                "INIT",
                () -> qp.postSend(List.of(DisniPeer.request(1, IbvSendWR.IBV_WR_SEND)), null)
                        .execute());
        assertRefused("RDMA_PS_TCP", () -> events.createId(RdmaCm.RDMA_PS_UDP));
        assertRefused(
                "bindAddr or resolveAddr",
                () -> events.createId(RdmaCm.RDMA_PS_TCP).listen(1));
        IbvQPInitAttr withoutQueues = new IbvQPInitAttr();
        withoutQueues.setQp_type(IbvQP.IBV_QPT_RC);
        assertRefused("send_cq", () -> id.createQP(pd, withoutQueues));
        System.setProperty("softverbs.device", "loop");
        System.setProperty("softverbs.disni.peerUdpPort", "roce");
        InetSocketAddress peer = new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
        assertRefused(
                "peerUdpPort is 'roce'",
                () -> events.createId(RdmaCm.RDMA_PS_TCP).resolveAddr(null, peer, 1000));
        System.setProperty("softverbs.device", "mlx5_0");
        assertRefused(
                "no device 'mlx5_0'", () -> events.createId(RdmaCm.RDMA_PS_TCP).bindAddr(new InetSocketAddress(0)));
    }

    @Test
    void aClientWhoseSourceIsTheWildcardGetsTheAddressThatRoutesToItsPeer() throws Exception {
        prepare("iwarp:127.0.0.1");
        InetSocketAddress peer = new InetSocketAddress(
                InetAddress.getLoopbackAddress(), listener.address().port());
        RdmaCmId client = events.createId(RdmaCm.RDMA_PS_TCP);
        client.resolveAddr(new InetSocketAddress(0), peer, 1000);
        assertEquals(
                RDMA_CM_EVENT_ADDR_RESOLVED.ordinal(), events.getCmEvent(-1).getEvent());
        assertSame(id.getVerbs(), client.getVerbs());
        assertEquals(
                List.of(),
                log.warnings().stream()
                        .filter(line -> line.contains("wildcard"))
                        .toList());
        client.destroyId();
    }

    @Test
    void aSourceThatIsTakenOrForeignIsIgnored() throws Exception {
        System.setProperty("softverbs.device", " iWARP ");
        prepare("iwarp:127.0.0.1");
        InetSocketAddress peer = new InetSocketAddress(
                InetAddress.getLoopbackAddress(), listener.address().port());
        InetAddress foreign = InetAddress.getByAddress(new byte[] {(byte) 203, 0, 113, 9});
        for (InetSocketAddress source : List.of(peer, new InetSocketAddress(foreign, 0))) {
            RdmaCmId client = events.createId(RdmaCm.RDMA_PS_TCP);
            client.resolveAddr(source, peer, 1000);
            assertEquals(
                    RDMA_CM_EVENT_ADDR_RESOLVED.ordinal(), events.getCmEvent(-1).getEvent());
            assertSame(id.getVerbs(), client.getVerbs());
            client.destroyId();
        }
    }

    @Test
    void aSecondRoceServerOnOneAddressGetsAdviceThatWorks() throws Exception {
        InetAddress host = InetAddress.getLoopbackAddress();
        RdmaEventChannel requests = RdmaEventChannel.createEventChannel();
        RdmaCmId server = requests.createId(RdmaCm.RDMA_PS_TCP);
        System.setProperty("softverbs.device", "roce");
        Device first = openUnlessTaken("roce:127.0.0.1");
        try (first) {
            assertRefused(
                    "-Dsoftverbs.device=roce:127.0.0.1:PORT, for any free PORT, and its clients with"
                            + " -Dsoftverbs.disni.peerUdpPort=PORT",
                    () -> server.bindAddr(new InetSocketAddress(host, 0)));
        }
        System.setProperty("softverbs.device", "roce:127.0.0.1:0?seed=2");
        server.bindAddr(new InetSocketAddress(host, 0));
        server.listen(1);
        int udpPort = ((Context) server.getVerbs()).device.queryPort().lid();

        System.setProperty("softverbs.device", "roce:127.0.0.1:0");
        prepareClient(((InetSocketAddress) server.getSource()).getPort(), udpPort);
        id.connect(new RdmaConnParam());
        assertEquals(
                RdmaCmEvent.EventType.RDMA_CM_EVENT_CONNECT_REQUEST.ordinal(),
                requests.getCmEvent(-1).getEvent());
        server.destroyId();
    }

    private static Device openUnlessTaken(String spec) {
        try {
            return Verbs.open(spec);
        } catch (VerbsException e) {
            assertEquals(Errno.EADDRINUSE, e.errno());
            return null;
        }
    }

    private void assertRefused(String phrase, Executable call) throws Exception {
        String message = assertThrows(IOException.class, call).getMessage();
        assertTrue(message.contains(phrase), message);
        log.await("WARNING", phrase);
    }

    @Test
    void theWildcardAddressStandsForLoopback() throws Exception {
        RdmaCmId server = RdmaEventChannel.createEventChannel().createId(RdmaCm.RDMA_PS_TCP);
        server.bindAddr(new InetSocketAddress(0));
        assertEquals(InetAddress.getLoopbackAddress(), ((InetSocketAddress) server.getSource()).getAddress());
        log.await("WARNING", "wildcard");
        assertEquals(0, server.destroyId());
    }

    @Test
    void mappedFilesRegisterAndAffinityIsIgnored(@TempDir Path folder) throws Exception {
        prepare("iwarp:127.0.0.1");
        try (FileChannel file = FileChannel.open(
                folder.resolve("data"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 8192);
            IbvMr region =
                    pd.regMr(mapped, IbvMr.IBV_ACCESS_LOCAL_WRITE).execute().getMr();
            assertEquals(
                    region.getAddr() + 100,
                    MemoryUtils.getAddress(mapped.slice(100, 8).position(4)));
            assertEquals(region.getRkey(), region.getLkey());
        }
        NativeAffinity.setAffinity(1);
        assertEquals(
                Math.min(64, Runtime.getRuntime().availableProcessors()), Long.bitCount(NativeAffinity.getAffinity()));
    }
}
