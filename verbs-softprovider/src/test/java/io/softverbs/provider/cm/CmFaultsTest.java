package io.softverbs.provider.cm;

import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.ETIMEDOUT;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_ERROR;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_REQUEST;
import static io.softverbs.api.cm.ConnectionEvent.Type.CONNECT_RESPONSE;
import static io.softverbs.api.cm.ConnectionEvent.Type.DISCONNECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static io.softverbs.api.cm.ConnectionEvent.Type.REJECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.TIMEWAIT_EXIT;
import static io.softverbs.api.cm.ConnectionEvent.Type.UNREACHABLE;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.sim.Simulation;
import io.softverbs.provider.testing.CmPeer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** IB CM on a simulated network that loses, repeats and forges its messages. */
class CmFaultsTest {
    private static final int HEADERS = 20;
    private static final Duration MINUTES = Duration.ofMinutes(3);

    private final Simulation simulation = new Simulation(7);
    private final CmPeer client = new CmPeer(simulation.open("roce"));
    private final CmPeer server = new CmPeer(simulation.open("roce"));
    private final List<Mad> sent = new ArrayList<>();

    @BeforeEach
    void watch() {
        simulation.onPacket(packet -> {
            if (decode(packet) != null) {
                sent.add(decode(packet));
            }
        });
    }

    @AfterEach
    void close() {
        simulation.close();
    }

    private static Mad decode(WirePacket packet) {
        return packet.queuePair() == 1 ? Mad.decode(packet.bytes(), HEADERS, packet.payloadLength()) : null;
    }

    private static Predicate<WirePacket> is(Mad.Kind kind) {
        return packet -> decode(packet) != null && decode(packet).kind == kind;
    }

    private List<Mad> sent(Mad.Kind kind) {
        return sent.stream().filter(mad -> mad.kind == kind).toList();
    }

    private Mad last(Mad.Kind kind) {
        return sent(kind).get(sent(kind).size() - 1);
    }

    private void forge(CmPeer from, CmPeer to, byte[] datagram) {
        ByteBuffer packet = ByteBuffer.allocate(HEADERS + datagram.length);
        packet.putInt(0x6400FFFF)
                .putInt(1)
                .putInt(0)
                .putInt(0x80010000)
                .putInt(1)
                .put(datagram);
        simulation.forge(from.device, to.device, packet.array());
        simulation.advance(Duration.ofMillis(1));
    }

    private void forge(CmPeer from, CmPeer to, Mad mad) {
        forge(from, to, mad.bytes().array());
    }

    private void assertSilenceFollows() {
        simulation.advance(MINUTES);
        int count = sent.size();
        simulation.advance(MINUTES);
        assertEquals(count, sent.size());
        assertNull(client.poll());
        assertNull(server.poll());
    }

    private void connectAndDisconnect() {
        CmPeer.Ids ids = client.connectTo(server);
        client.assertCarries(ids.active(), server, ids.passive());
        ids.active().disconnect();
        for (CmPeer party : List.of(client, server)) {
            assertEquals(0, party.expect(DISCONNECTED).status());
            party.expect(TIMEWAIT_EXIT);
        }
        assertSilenceFollows();
    }

    @ParameterizedTest
    @ValueSource(strings = {"REQ", "REP", "RTU", "DREQ", "DREP"})
    void aLostMessageIsMadeUpFor(String kind) {
        Fault fault = simulation.inject(Fault.drop(is(Mad.Kind.valueOf(kind))).times(3));
        connectAndDisconnect();
        assertEquals(3, fault.hits());
        assertTrue(client.device.counters().get("cm_resends")
                        + server.device.counters().get("cm_resends")
                >= 3);
    }

    @Test
    void everyMessageTwiceGivesEachEventOnce() {
        simulation.duplication(1);
        connectAndDisconnect();
        assertTrue(server.device.counters().get("cm_duplicates") > 0);
    }

    @Test
    void aLostRejectionIsRepeatedWithoutAskingTheApplicationAgain() {
        for (PortSpace space : PortSpace.values()) {
            Fault fault = simulation.inject(
                    Fault.drop(is(Mad.Kind.REJ).or(is(Mad.Kind.SIDR_REP))).times(2));
            client.dial(server.listen(space, 0));
            try (ConnectionId request = server.takeRequest()) {
                request.reject(pattern(1, 5));
            }
            CmPeer.assertPrivateData(
                    pattern(1, 5),
                    client.expect(space == PortSpace.TCP ? REJECTED : UNREACHABLE)
                            .parameters());
            assertEquals(2, fault.hits());
            assertSilenceFollows();
        }
    }

    @Test
    void aRequestThatTurnsUpAfterItsConnectionHasEndedIsStale() {
        connectAndDisconnect();
        ConnectionId listener = server.channel.createId();
        listener.bind(last(Mad.Kind.REQ).get(MadField.REQ_SERVICE_ID) & 0xFFFF);
        listener.listen(1);
        forge(client, server, last(Mad.Kind.REQ));
        assertEquals(10, last(Mad.Kind.REJ).get(MadField.REJ_REASON));
        assertSilenceFollows();
    }

    @Test
    void aBusyServerExtendsTheDefaultTimeoutButNotForEver() {
        ConnectionId listener = server.listen();
        client.dial(listener);
        ConnectionId slow = server.takeRequest();
        simulation.advance(Duration.ofSeconds(50));
        assertFalse(sent(Mad.Kind.MRA).isEmpty());
        slow.accept();
        client.expect(ESTABLISHED);
        server.expect(ESTABLISHED);

        client.dial(listener);
        server.takeRequest();
        simulation.advance(Duration.ofSeconds(61));
        assertEquals(
                -ETIMEDOUT.value(), server.expect(CONNECT_ERROR, "unanswered").status());
        assertEquals(4, client.expect(REJECTED, "given up").status());
        assertSilenceFollows();
    }

    @Test
    void silenceEndsAConnectAfterTenSeconds() {
        simulation.partition(client.device, server.device);
        client.dial(server.listen());
        client.expect(UNREACHABLE, "UDP port 4791", "15 tries in 10000 ms");
        assertEquals(10, simulation.now().toSeconds());
        assertEquals(15, sent(Mad.Kind.REQ).size());
        assertSilenceFollows();
    }

    @Test
    void aRequestThatNobodyFetchedVanishesWithItsClient() {
        for (PortSpace space : PortSpace.values()) {
            ConnectionId listener = server.listen(space, 1);
            ConnectionId vanishing = client.dial(listener);
            simulation.advance(Duration.ofMillis(1));
            simulation.partition(client.device, server.device);
            vanishing.close();
            assertSilenceFollows();
            simulation.heal();
            client.dial(listener);
            server.takeRequest().close();
            client.expect(space == PortSpace.TCP ? REJECTED : UNREACHABLE);
        }
    }

    @Test
    void acceptingAClientThatHasFallenSilentTimesOut() {
        ConnectionId active = client.dial(server.listen());
        ConnectionId passive = server.takeRequest();
        simulation.partition(client.device, server.device);
        active.close();
        server.receive(passive, 1);
        passive.accept();
        assertEquals(
                -ETIMEDOUT.value(),
                server.expect(UNREACHABLE, passive.remoteAddress()).status());
        assertFailure(server.cq, 1, WR_FLUSH_ERR, "unreachable");
        assertSilenceFollows();
    }

    @Test
    void acceptingAClientWhoseWithdrawalWasLostIsRejected() {
        ConnectionId active = client.dial(server.listen());
        ConnectionId passive = server.takeRequest();
        simulation.inject(Fault.drop(is(Mad.Kind.REJ)).times(1));
        active.close();
        passive.accept();
        assertEquals(10, server.expect(REJECTED, "no such connection").status());
    }

    @Test
    void aDisconnectStandsInForALostConfirmation() {
        simulation.inject(Fault.drop(is(Mad.Kind.RTU)));
        ConnectionId active = client.dial(server.listen());
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
        active.disconnect();
        server.expect(ESTABLISHED);
        server.expect(DISCONNECTED, "the peer disconnected");
    }

    @Test
    void bothSidesMayDisconnectAtOnce() {
        CmPeer.Ids ids = client.connectTo(server);
        ids.active().disconnect();
        ids.passive().disconnect();
        for (CmPeer party : List.of(client, server)) {
            party.expect(DISCONNECTED);
            party.expect(TIMEWAIT_EXIT);
        }
        assertSilenceFollows();
    }

    @Test
    void aClosedIdGoesOnSayingFarewell() {
        CmPeer.Ids ids = client.connectTo(server);
        Fault fault = simulation.inject(Fault.drop(is(Mad.Kind.DREQ)).times(4));
        ids.active().close();
        server.expect(DISCONNECTED);
        assertEquals(4, fault.hits());
    }

    @Test
    void aPeerThatConnectsItsQueuePairAnewEndsTheStaleConnection() {
        ConnectionId listener = server.listen();
        QueuePair reused = client.pd.createQueuePair(QueuePairConfig.reliable(client.cq));
        List<ConnectionId> accepted = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            ConnectionId id = client.route(client.channel.createId(), listener.localAddress());
            id.connect(new ConnectionParameters().queuePairNumber(reused.number()));
            accepted.add(server.takeRequest());
            accepted.get(i).accept();
            client.expect(CONNECT_RESPONSE);
            id.establish();
            if (i == 1) {
                assertSame(accepted.get(0), server.expect(DISCONNECTED, "anew").id());
            }
            assertSame(accepted.get(i), server.expect(ESTABLISHED).id());
        }
        assertEquals(ERR, accepted.get(0).queuePair().state());
        assertEquals(RTS, accepted.get(1).queuePair().state());
    }

    @Test
    void aDeadPeerFailsWhatIsSentAndTimesOutTheDisconnect() {
        CmPeer.Ids ids = client.connectTo(server);
        SoftDevice.of(server.device).kill();
        client.receive(ids.active(), 1);
        ids.active().queuePair().postSend(new SendRequest().id(2).send());
        assertFailure(client.cq, 2, CompletionStatus.RETRY_EXC_ERR);
        assertFailure(client.cq, 1, WR_FLUSH_ERR);
        ids.active().disconnect();
        assertEquals(
                -ETIMEDOUT.value(), client.expect(DISCONNECTED, "no answer").status());
    }

    @Test
    void onlyThePeerCanEndAConnectionAndOnlyByNamingItsQueuePair() {
        CmPeer.Ids ids = client.connectTo(server);
        Mad confirmation = last(Mad.Kind.RTU);
        Mad farewell = new Mad(Mad.Kind.DREQ, 1)
                .set(MadField.LOCAL_ID, confirmation.get(MadField.LOCAL_ID))
                .set(MadField.REMOTE_ID, confirmation.get(MadField.REMOTE_ID));
        forge(client, server, farewell);
        farewell.set(MadField.DREQ_QUEUE_PAIR, ids.passive().queuePair().number());
        forge(new CmPeer(simulation.open("roce")), server, farewell);
        assertNull(server.poll());
        forge(client, server, farewell);
        server.expect(DISCONNECTED);
    }

    @ParameterizedTest
    @CsvSource({
        "REQ_TRANSPORT, 1, 9",
        "REQ_LOCAL_GID_LOW, 1, 12",
        "REQ_REMOTE_GID_HIGH, 1, 12",
        "REQ_MTU, 0, 26",
        "REQ_MTU, 6, 26",
        "REQ_SERVICE_ID, 7, 8"
    })
    void aRequestThatCannotBeServedIsRejectedWithItsReason(String field, int value, int reason) {
        simulation.inject(Fault.drop(is(Mad.Kind.REQ)).times(1));
        client.dial(server.listen()).close();
        forge(client, server, last(Mad.Kind.REQ).set(MadField.valueOf(field), value));
        assertEquals(reason, last(Mad.Kind.REJ).get(MadField.REJ_REASON));
        assertNull(server.poll());
    }

    @Test
    void aDeviceThatNeverUsedItsManagerRejects() {
        Device idle = simulation.open("roce");
        client.equip(client.route(
                        client.channel.createId(), ServiceAddress.of(idle.gid().toInetAddress(), 7)))
                .connect();
        assertEquals(8, client.expect(REJECTED).status());
    }

    @Test
    void garbageIsCountedAndMutantsHarmNoOtherConnection() {
        CmPeer.Ids bystander = client.connectTo(server);
        ConnectionId listener = server.listen(PortSpace.TCP, 8);
        for (byte[] garbage : List.of(new byte[0], new byte[256], pattern(1, 252), pattern(2, 4096))) {
            forge(client, server, garbage);
        }
        assertEquals(4, server.device.counters().get("drop_malformed"));

        sent.clear();
        ConnectionId target = client.dial(listener);
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
        target.close();
        simulation.advance(Duration.ofMillis(1));
        List<Mad> genuine = List.copyOf(sent);
        SplittableRandom random = new SplittableRandom(1);
        int requests = 0;
        for (int i = 0; i < 3000; i++) {
            // Replies to mutants are mutated too, since they hold the numbers of live exchanges.
            List<Mad> pool = random.nextBoolean() ? genuine : sent.subList(sent.size() - 3, sent.size());
            forge(client, server, mutate(pool.get(random.nextInt(pool.size())), random));
            requests += answerRequests(random);
        }
        assertTrue(requests > 20, "only " + requests + " mutants were taken for requests");
        simulation.advance(MINUTES);
        answerRequests(random);
        client.assertCarries(bystander.active(), server, bystander.passive());
        client.dial(listener);
        server.takeRequest().accept();
        client.expect(ESTABLISHED);
    }

    private static byte[] mutate(Mad mad, SplittableRandom random) {
        byte[] bytes = mad.bytes().array().clone();
        if (!mad.kind.isRequest() && random.nextBoolean()) {
            ByteBuffer.wrap(bytes).putInt(24, mad.get(MadField.REMOTE_ID)).putInt(28, mad.get(MadField.LOCAL_ID));
            bytes[17] = (byte) (0x10 + random.nextInt(9));
        }
        bytes[24 + random.nextInt(4)] ^= (byte) (mad.kind.isRequest() ? random.nextInt(256) : 0);
        for (int flips = random.nextInt(4); flips > 0; flips--) {
            bytes[random.nextInt(200)] = (byte) random.nextInt();
        }
        return bytes;
    }

    /** Accepts, rejects or ignores each request, closes the ids that end, and returns the number of requests. */
    private int answerRequests(SplittableRandom random) {
        int requests = 0;
        for (ConnectionEvent event = server.poll(); event != null; event = server.poll()) {
            if (event.type() != CONNECT_REQUEST) {
                event.id().close();
                continue;
            }
            requests++;
            int choice = random.nextInt(50);
            if (choice > 25) {
                server.equip(event.id()).accept();
            } else if (choice > 0) {
                event.id().close();
            }
        }
        return requests;
    }
}
