package io.softverbs.provider.iwarp;

import static io.softverbs.api.cm.ConnectionEvent.Type.DISCONNECTED;
import static io.softverbs.api.cm.ConnectionEvent.Type.ESTABLISHED;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.provider.testing.CmPeer;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Each port with a connection in TIME_WAIT makes the kernel's search for a free one longer, until there is none. */
class ChurnTest {
    @Test
    void connectionsThatComeAndGoDoNotUseUpThePorts() {
        try (Device device = Verbs.open("iwarp:127.0.0.1")) {
            CmPeer client = new CmPeer(device);
            CmPeer server = new CmPeer(device);
            ConnectionId listener = server.listen();
            Set<Integer> ports = new HashSet<>();
            for (int i = 0; i < 800; i++) {
                try (ConnectionId active = client.dial(listener);
                        ConnectionId passive = server.takeRequest()) {
                    passive.accept();
                    client.expect(ESTABLISHED);
                    server.expect(ESTABLISHED);
                    ports.add(active.localAddress().port());
                    // The end that closes first is the one in TIME_WAIT.
                    (i % 5 == 0 ? passive : active).disconnect();
                    client.expect(DISCONNECTED);
                    server.expect(DISCONNECTED);
                }
            }
            assertTrue(ports.size() < 400, "800 connections took " + ports.size() + " ports");
        }
    }
}
