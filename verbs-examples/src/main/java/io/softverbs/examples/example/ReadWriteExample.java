package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;

/** One-sided operations: the client writes and reads the server's memory while the server makes no call. */
final class ReadWriteExample implements Example {
    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node server = devices.node();
        Node client = devices.node();
        QueuePair qp = client.pd()
                .createQueuePair(QueuePairConfig.reliable(client.cq()).maxSendSges(2));
        LocalConnection.open(qp, server.reliable());

        // All that the client needs is an address and a key; a real server would send remote.toBytes().
        MemoryRegion shared = server.register(4096, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
        RemoteBuffer remote = shared.remoteBuffer();
        devices.say("the server offers 4096 bytes at 0x%x with rkey 0x%x", remote.address(), remote.key());

        MemoryRegion local = client.register(4096, Access.LOCAL_WRITE);
        local.put(0, bytes("remote "));
        local.put(100, bytes("memory"));
        SendRequest write =
                new SendRequest().id(1).write(remote, 0).addSge(local, 0, 7).addSge(local, 100, 6);

        // A queue runs in order, so the read sees the write, and its completion stands for both.
        SendRequest read =
                new SendRequest().id(2).read(remote, 0).sge(local, 1000, 13).signaled();
        qp.postSend(write.next(read));
        WorkCompletion done = client.awaitSuccess();

        devices.say("RDMA_WRITE gathered two pieces; the server's memory holds \"%s\"", text(shared, 0, 13));
        check(text(shared, 0, 13).equals("remote memory"), "the write put both pieces end to end");
        devices.say("RDMA_READ brought back %d bytes: \"%s\"", done.byteLength(), text(local, 1000, 13));
        check(done.id() == 2 && text(local, 1000, 13).equals("remote memory"), "the read returned what was written");

        int seen = server.cq().poll(WorkCompletion.array(1));
        devices.say("the server posted nothing and has %d completions", seen);
        check(seen == 0, "one-sided operations complete nothing at the target");
    }
}
