package io.softverbs.examples.adapter;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.PortSpace;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * {@code GroupMember SPEC GROUP} joins a group through the connection manager, and keeps sending its device's name there.
 * It prints each name that it hears, until it is killed.
 */
public final class GroupMember {
    private static final int HEADER = 40;
    private static final int ROOM = 200;

    private GroupMember() {}

    public static void main(String[] arguments) throws Exception {
        try (Device device = Verbs.open(arguments[0])) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue cq = device.createCompletionQueue(256);
            MemoryRegion inbox = pd.register(ByteBuffer.allocateDirect(ROOM), Access.LOCAL_WRITE);
            EventChannel channel = EventChannel.create(device);
            ConnectionId id = channel.createId(PortSpace.UDP);
            QueuePair qp = id.createQueuePair(pd, QueuePairConfig.datagram(cq).maxInlineData(64));
            id.joinMulticast(InetAddress.getByName(arguments[1]));
            ConnectionEvent joined = channel.awaitEvent();
            System.out.println(joined);
            DatagramTarget group = joined.target();
            SendRequest name = new SendRequest()
                    .send()
                    .inline(device.name().getBytes(StandardCharsets.US_ASCII))
                    .to(pd.createAddressHandle(group.addressVector()), group.queuePairNumber(), group.queueKey())
                    .signaled();
            ReceiveRequest receive = new ReceiveRequest().sge(inbox, 0, ROOM);
            qp.postReceive(receive);
            while (true) {
                WorkCompletion completion = cq.awaitCompletion(
                        Duration.ofMillis(200 + ThreadLocalRandom.current().nextInt(400)));
                if (completion == null) {
                    qp.postSend(name);
                } else if (completion.orThrow().opcode() == CompletionOpcode.RECEIVE) {
                    byte[] heard = new byte[(int) completion.byteLength() - HEADER];
                    inbox.get(HEADER, heard);
                    System.out.println("heard " + new String(heard, StandardCharsets.US_ASCII));
                    qp.postReceive(receive);
                }
            }
        }
    }
}
