package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AsyncEvent;
import io.softverbs.api.Device;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What fuzzing and reading the parsers have found. */
class FindingsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "::1/-1/2/3/1024",
                "::1/65536/2/3/1024",
                "::1/0/-1/3/1024",
                "::1/0/1000000/3/1024",
                "::1/0/2/-1/1024",
                "::1/0/2/1000000/1024"
            })
    void anEndpointWhoseNumbersDoNotFitTheirFieldsIsRefused(String text) {
        assertRefused(() -> Endpoint.parse(text));
    }

    @ParameterizedTest
    @ValueSource(strings = {"4791", "cafe", "0", "1%1"})
    void aWordOfHexDigitsIsNoAddress(String word) {
        assertRefused(() -> Gid.parse(word));
        assertRefused(() -> DeviceOptions.parse("roce:" + word));
        assertRefused(() -> DeviceOptions.parse("iwarp:" + word));
    }

    private static void assertRefused(Executable parse) {
        assertEquals(Errno.EINVAL, assertThrows(VerbsException.class, parse).errno());
    }

    @Test
    void anEndpointMayFillItsFields() {
        assertEquals(
                new Endpoint(new Gid(0, 1), 0xFFFF, 0xFFFFFF, 0xFFFFFF, Mtu.MTU_1024),
                Endpoint.parse("::1/65535/ffffff/ffffff/1024"));
    }

    @Test
    void aFloodOfWrongDcKeysPushesNoOtherEventOut() throws InterruptedException {
        try (Fabric fabric = new Fabric(new Input(new byte[0]), false, UnaryOperator.identity())) {
            Fabric.Side side = fabric.sides.get(0);
            Device device = side.host.device;
            SoftDevice.of(device).setPortActive(false);
            SoftDevice.of(device).setPortActive(true);
            Packet connect = new Packet()
                    .start(
                            BthOpcode.DC | BthOpcode.DC_CONNECT,
                            side.qp(Fabric.Side.DC_TARGET).number(),
                            0);
            byte[] bytes = new byte[connect.length()];
            connect.encode(ByteBuffer.wrap(bytes), 0);
            for (int i = 0; i < 4200; i++) {
                fabric.recorded.forge(side.peer.host.device, device, bytes);
            }
            fabric.recorded.livelockGuard.pass(10_000);
            SoftDevice.of(device).setPortActive(false);

            List<AsyncEvent.Type> events = new ArrayList<>();
            for (AsyncEvent event; (event = device.awaitEvent(Duration.ZERO)) != null; ) {
                events.add(event.type());
            }
            assertEquals(4200 + 3, events.size() + device.counters().get("lost_events"));
            assertTrue(events.removeIf(AsyncEvent.Type.DCT_KEY_VIOLATION::equals));
            assertEquals(
                    List.of(AsyncEvent.Type.PORT_ERR, AsyncEvent.Type.PORT_ACTIVE, AsyncEvent.Type.PORT_ERR), events);
        }
    }
}
