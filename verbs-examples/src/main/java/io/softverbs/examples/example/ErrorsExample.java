package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.check;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;

/** Common mistakes. Each gets the status that hardware gives, and a sentence that says why. */
final class ErrorsExample implements Example {
    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node client = devices.node();
        Node server = devices.node();
        MemoryRegion local = client.register(256, Access.LOCAL_WRITE);
        MemoryRegion remote = server.register(100, Access.REMOTE_READ);
        remote.setName("table");

        devices.say("Refused calls throw, and change nothing.");
        QueuePair qp = client.pd()
                .createQueuePair(QueuePairConfig.reliable(client.cq()).maxSendRequests(4));
        qp.setName("to the server");
        SendRequest read = new SendRequest().read(remote.remoteBuffer(), 0).sge(local, 0, 100);
        refused(devices, "a post before connecting", Errno.EINVAL, () -> qp.postSend(read));
        LocalConnection.open(qp, server.reliable());
        SendRequest tooLong =
                new SendRequest().send().inline(new byte[qp.sizes().maxInlineData() + 1]);
        refused(devices, "too much inline data", Errno.ENOMEM, () -> qp.postSend(tooLong));
        refused(devices, "posting without ever signaling", Errno.ENOMEM, () -> {
            for (int i = 0; i <= qp.sizes().maxSendRequests(); i++) {
                qp.postSend(new SendRequest().read(remote.remoteBuffer(), 0));
            }
        });
        refused(devices, "closing a completion queue that is in use", Errno.EBUSY, client.cq()::close);
        qp.modify(new QueuePairAttributes().state(QueuePairState.ERR));
        qp.close();

        devices.say("%nFailed requests complete with an error, and end their connection.");
        read.read(remote.remoteBuffer(), 1);
        failed(
                devices,
                "reading one byte past a region",
                CompletionStatus.REM_ACCESS_ERR,
                attempt(client, server, read));
        read.read(remote.remoteBuffer(), 0).sge(client.register(100), 0, 100);
        failed(
                devices,
                "reading into a region without LOCAL_WRITE",
                CompletionStatus.LOC_PROT_ERR,
                attempt(client, server, read));
        // Some models of device have one key for both uses.
        if (remote.localKey() != remote.remoteKey()) {
            read.read(remote.address(), remote.localKey()).sge(local, 0, 100);
            failed(
                    devices,
                    "using the peer's lkey as the rkey",
                    CompletionStatus.REM_ACCESS_ERR,
                    attempt(client, server, read));
        }
    }

    /** Runs a request on a connection of its own. */
    private static WorkCompletion attempt(Node client, Node server, SendRequest request) throws InterruptedException {
        QueuePair qp = client.reliable();
        LocalConnection.open(qp, server.reliable());
        qp.postSend(request.signaled());
        return ExampleDevices.await(client.cq());
    }

    private static void refused(ExampleDevices devices, String mistake, Errno expected, Runnable call) {
        try {
            call.run();
        } catch (VerbsException e) {
            devices.say("- %s%n    %s", mistake, e.getMessage());
            check(e.errno() == expected, mistake + " gives " + expected);
            return;
        }
        check(false, mistake + " is refused");
    }

    private static void failed(
            ExampleDevices devices, String mistake, CompletionStatus expected, WorkCompletion completion) {
        devices.say("- %s%n    %s: %s", mistake, completion.status(), completion.explanation());
        check(
                completion.status() == expected && !completion.explanation().isEmpty(),
                mistake + " gives " + expected + " and a reason");
    }
}
