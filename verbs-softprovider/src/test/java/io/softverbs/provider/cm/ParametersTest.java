package io.softverbs.provider.cm;

import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.api.cm.ConnectionEvent.Type.REJECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.UNREACHABLE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The traffic class, the RNR timer and the read depths, from the parameters to the wire and the queue pairs. */
class ParametersTest {
    // BTH, DETH and the MAD header.
    private static final int CM_MESSAGE = 12 + 8 + 24;

    private static int trafficClassOf(ConnectionId id) {
        return id.queuePair().query().addressVector().trafficClass();
    }

    /** Collects one byte of each CM message that has this attribute. */
    private static List<Integer> watch(Rig rig, int attribute, int offset) {
        List<Integer> values = new ArrayList<>();
        rig.simulation().onPacket(packet -> {
            if (packet.queuePair() == 1 && packet.bytes().getChar(CM_MESSAGE - 8) == attribute) {
                values.add(packet.bytes().get(CM_MESSAGE + offset) & 0xFF);
            }
        });
        return values;
    }

    @OnSimulation
    void aRequestCarriesItsTrafficClassAndTheServerAdoptsIt(Rig rig) {
        List<Integer> onWire = watch(rig, 0x10, 92);
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        ConnectionId active = client.dial(server.listen(), new ConnectionParameters().trafficClass(106));
        ConnectionEvent request = server.expect(CONNECT_REQUEST);
        server.equip(request.id()).accept();
        client.expect(ESTABLISHED);

        assertEquals(List.of(106), onWire);
        assertEquals(106, request.parameters().trafficClass());
        assertEquals(106, trafficClassOf(active));
        assertEquals(106, trafficClassOf(request.id()));
    }

    @OnEachTransport
    void eachEndMayChooseItsOwnClassAndTimer(Rig rig) {
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        CmPeer.Ids ids = client.connectTo(
                server,
                new ConnectionParameters().trafficClass(104).minRnrTimer(12),
                new ConnectionParameters().trafficClass(184).minRnrTimer(31));
        client.assertCarries(ids.active(), server, ids.passive());
        if (!rig.isIwarp()) {
            assertEquals(List.of(104, 184), List.of(trafficClassOf(ids.active()), trafficClassOf(ids.passive())));
            assertEquals(12, ids.active().queuePair().query().minRnrTimer());
            assertEquals(31, ids.passive().queuePair().query().minRnrTimer());
        }
    }

    @OnInfiniBand
    void aLookupGivesATargetOfItsClass(Rig rig) {
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        client.dial(server.listen(PortSpace.UDP, 0), new ConnectionParameters().trafficClass(40));
        server.takeRequest().accept();
        assertEquals(40, client.expect(ESTABLISHED).target().addressVector().trafficClass());
    }

    @OnSimulation
    void aShortRnrTimerEndsTheWaitForAReceiveSoon(Rig rig) {
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        CmPeer.Ids ids =
                client.connectTo(server, new ConnectionParameters(), new ConnectionParameters().minRnrTimer(12));
        ids.active().queuePair().postSend(new SendRequest().id(1).send().signaled());
        rig.simulation().advance(Duration.ofMillis(5));
        server.receive(ids.passive(), 2);
        Duration posted = rig.simulation().now();
        Expect.assertSuccess(client.cq, 1);
        assertTrue(rig.simulation().now().minus(posted).toMillis() < 2, rig.simulation()::toString);
    }

    @OnEachTransport
    void valuesOutOfRangeAreRefusedAndChangeNothing(Rig rig) {
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        ConnectionId id = client.aimAt(server.listen());
        Expect.assertRefused(Errno.EINVAL, () -> id.connect(new ConnectionParameters().trafficClass(256)), 256, 255);
        Expect.assertRefused(Errno.EINVAL, () -> id.connect(new ConnectionParameters().minRnrTimer(32)), 32, 31);
        id.connect();
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
    }

    @OnSimulation
    void aReplyPromisesNoMoreReadsThanTheRequestAskedFor(Rig rig) {
        List<Integer> responderResources = watch(rig, 0x13, 24);
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        for (int offered : List.of(128, 4, 3)) {
            client.connectTo(
                    server,
                    new ConnectionParameters().initiatorDepth(4),
                    new ConnectionParameters().responderResources(offered));
        }
        assertEquals(List.of(4, 4, 3), responderResources);
    }

    @ParameterizedTest
    @EnumSource
    void aConnectThatGetsNoAnswerNamesWhatTheSocketLacks(PortSpace space) throws IOException {
        InetAddress host = InetAddress.getByAddress(new byte[] {127, 0, 0, 1});
        try (Device device = Verbs.open("roce:127.0.0.1:0?io=nio");
                DatagramSocket silent = new DatagramSocket(0, host)) {
            String limitation = SoftDevice.of(device).limitation();
            assumeFalse(limitation.isEmpty(), "this JDK's sockets can talk to Linux");
            CmPeer client = new CmPeer(device);
            ServiceAddress remote = new ServiceAddress(host, 7471, silent.getLocalPort());
            client.equip(client.route(client.channel.createId(space), remote))
                    .connect(new ConnectionParameters().timeout(Duration.ofMillis(20)));
            client.expect(UNREACHABLE, "no answer", limitation);
        }
    }

    /** The server loses all that it sends, so its client waits in vain. Only softverbs listens on another port than 4791. */
    @ParameterizedTest
    @CsvSource({"4791, true, true", "4791, false, false", "0, true, false"})
    @EnabledOnOs(value = OS.LINUX, disabledReason = "it needs a second loopback address")
    void aClientThatGivesUpIsBlamedOnTheSocketOnlyIfThatCanBeTheCause(
            int clientPort, boolean accepted, boolean blamed) {
        try (Device serverDevice = Verbs.open("roce:127.0.47.1?io=nio&loss=1");
                Device clientDevice = Verbs.open("roce:127.0.47.2:" + clientPort)) {
            String limitation = SoftDevice.of(serverDevice).limitation();
            assumeFalse(limitation.isEmpty(), "this JDK's sockets can talk to Linux");
            CmPeer server = new CmPeer(serverDevice);
            ConnectionId client = new CmPeer(clientDevice).dial(server.listen());
            ConnectionId request = server.takeRequest();
            if (accepted) {
                request.accept(new ConnectionParameters());
            }
            client.close();
            String explanation = server.expect(REJECTED, "given up waiting").explanation();
            assertEquals(blamed, explanation.contains(limitation), explanation);
        }
    }
}
