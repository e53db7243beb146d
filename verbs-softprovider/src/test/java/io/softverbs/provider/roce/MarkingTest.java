package io.softverbs.provider.roce;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.assembly.Assembly;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.FabricThread;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.LoopLink;
import io.softverbs.provider.link.LoopNetwork;
import io.softverbs.provider.link.PacketLink;
import io.softverbs.provider.ring.RingAllocation;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The IP fields that the link is told to give each packet. */
class MarkingTest {
    private final List<Integer> markings = new ArrayList<>();
    private final Rig rig = new Rig(TransportKind.LOOP);
    private final FabricThread fabric = FabricThread.start("marking");
    private final Device device = openWatched();
    private int marking;

    private Device openWatched() {
        Counters counters = new Counters();
        LoopLink link = new LoopLink(new LoopNetwork(), fabric, new RingAllocation(LoopLink.BYTES).ring, counters);
        Assembly assembly = new Assembly(
                DeviceOptions.loop(),
                link.runner().engine(),
                counters,
                new SplittableRandom(1),
                new RefusalNotes(),
                new FabricAddresses());
        Object watched = Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {PacketLink.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("mark")) {
                        marking = (Integer) arguments[0];
                    } else if (method.getName().equals("commit")) {
                        markings.add(marking);
                    }
                    return method.invoke(link, arguments);
                });
        return assembly.roce("watched", (PacketLink) watched, fabric::close);
    }

    @AfterEach
    void close() {
        device.close();
    }

    @Test
    void requestsAndAnswersHaveTheClassOfTheirOwnEnd() {
        Pair pair = rig.connect(
                rig.end(device, QueuePairType.RC),
                rig.end(device, QueuePairType.RC),
                new QueuePairAttributes().addressVector(new AddressVector(device.gid(), 0, 1, 0x68)),
                new QueuePairAttributes());

        pair.a().run(pair.a().write(1, pair.b().memory, 5000));

        assertEquals(List.of(0x6800, 0x6800, 0), markings);
    }

    @Test
    void theClassOfAConnectMarksTheManagersMessagesAndBothDirections() {
        CmPeer client = new CmPeer(device);
        CmPeer server = new CmPeer(device);
        CmPeer.Ids ids =
                client.connectTo(server, new ConnectionParameters().trafficClass(0x6A), new ConnectionParameters());

        client.assertCarries(ids.active(), server, ids.passive());

        // REQ, REP, RTU, the SEND and its ACK.
        assertEquals(Collections.nCopies(5, 0x6A00), markings);
    }

    @Test
    void aDatagramHasTheClassAndHopLimitOfItsHandle() {
        End end = rig.end(device, QueuePairType.UD);
        end.qp.activate();

        for (Gid gid : List.of(device.gid(), Gid.parse("239.1.2.3"))) {
            AddressHandle handle = end.pd.createAddressHandle(new AddressVector(gid, 0, 5, 0xB8));
            end.post(end.send(1, 8).to(handle, end.qp.number(), End.QUEUE_KEY));
            end.sent(1);
        }

        assertEquals(List.of(0xB805, 0xB805), markings);
    }
}
