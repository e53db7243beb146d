package io.softverbs.junit.guide;

import static io.softverbs.junit.Completions.assertStatus;
import static io.softverbs.junit.Completions.assertSuccess;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.junit.ConnectedPair;
import io.softverbs.junit.Transport;
import io.softverbs.junit.VerbsTest;
import io.softverbs.provider.Fault;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.sim.Simulation;
import java.time.Duration;

class FaultsTest {
    private static void write(ConnectedPair pair, long id) {
        MemoryRegion target = pair.b().memory();
        SendRequest request = new SendRequest().id(id).write(target.address(), target.remoteKey());
        pair.a().queuePair().postSend(request.sge(pair.a().memory(), 0, 20_000).signaled());
    }

    @VerbsTest(value = Transport.SIMULATED_ROCE, seeds = 20)
    void aWriteSurvivesABadNetwork(ConnectedPair pair, Simulation network) {
        network.loss(0.05).duplication(0.05).reordering(0.05).delay(Duration.ofMillis(40));
        pair.a().memory().putLong(19_992, 42);
        write(pair, 1);
        pair.a().queuePair().postSend(new SendRequest().id(2).read(0, 0).signaled());
        assertSuccess(pair.a().sendCq(), 1);
        assertSuccess(pair.a().sendCq(), 2); // only the READ shows that the bytes are visible
        assertEquals(42, pair.b().memory().getLong(19_992));
    }

    @VerbsTest(Transport.SIMULATED_ROCE)
    void aPartitionEndsTheConnection(ConnectedPair pair, Simulation network) {
        network.partition(pair.a().device(), pair.b().device());
        write(pair, 1);
        assertStatus(pair.a().sendCq(), 1, CompletionStatus.RETRY_EXC_ERR);
        assertEquals(4, network.now().toSeconds());
    }

    @VerbsTest({Transport.LOOP, Transport.SIMULATED_ROCE})
    void aLostAckIsMadeGood(ConnectedPair pair) {
        Fault thirdAck = Fault.drop(packet -> packet.kind() == WirePacket.Kind.ACK);
        SoftDevice.of(pair.b().device()).inject(thirdAck.skip(2).times(1));
        for (int id = 1; id <= 3; id++) {
            write(pair, id);
            assertSuccess(pair.a().sendCq(), id);
        }
        assertEquals(1, thirdAck.hits());
    }
}
