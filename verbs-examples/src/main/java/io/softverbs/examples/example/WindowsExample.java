package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePair;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;

/** A memory window lends a peer part of a region for one exchange, and the peer's reply takes the key back. */
final class WindowsExample implements Example {
    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node owner = devices.node(Capability.MEMORY_WINDOWS);
        Node guest = devices.node();
        QueuePair ownerQp = owner.reliable();
        QueuePair guestQp = guest.reliable();
        LocalConnection.open(guestQp, ownerQp);

        // The region itself grants peers nothing.
        MemoryRegion pool = owner.register(4096, Access.LOCAL_WRITE, Access.WINDOW_BIND);
        MemoryWindow window = owner.pd().allocateWindow(MemoryWindow.Type.TYPE_2);
        WindowBinding slice = WindowBinding.of(pool, 1024, 64, Access.REMOTE_READ, Access.REMOTE_WRITE);
        ownerQp.postSend(new SendRequest().bindWindow(window, 0x42, slice).signaled());
        owner.awaitSuccess();
        long address = pool.address() + 1024;
        int key = window.remoteKey();
        devices.say("the owner binds a window to 64 of its 4096 bytes, with rkey 0x%x", key);

        ownerQp.postReceive(new ReceiveRequest());
        MemoryRegion local = guest.register(64, Access.LOCAL_WRITE);
        local.put(0, bytes("borrowed"));
        guestQp.postSend(new SendRequest().write(address, key).sge(local, 0, 8));
        guestQp.postSend(new SendRequest().send().invalidate(key));
        WorkCompletion returned = owner.awaitSuccess();
        devices.say(
                "the guest writes \"%s\" there, and its SEND_WITH_INVALIDATE revokes 0x%x",
                text(pool, 1024, 8), returned.invalidatedKey());
        check(text(pool, 1024, 8).equals("borrowed"), "the write lands in the window");
        check(returned.invalidatedKey() == key, "the receive reports the revoked key");

        guestQp.postSend(new SendRequest().read(address, key).sge(local, 0, 8).signaled());
        WorkCompletion late = ExampleDevices.await(guest.cq());
        devices.say("a read with the old key fails: %s: %s", late.status(), late.explanation());
        check(late.status() == CompletionStatus.REM_ACCESS_ERR, "a revoked key is refused");
    }
}
