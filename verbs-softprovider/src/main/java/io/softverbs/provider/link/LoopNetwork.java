package io.softverbs.provider.link;

import io.softverbs.api.Gid;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The addresses and multicast groups of a loopback fabric. Any thread may use it. */
public final class LoopNetwork {

    // 127.64.0.0/10 as GIDs. They name devices and never reach a socket.
    static final long FIRST_GID = 0xFFFF_7F40_0000L;
    static final int HOST_MASK = (1 << 22) - 1;

    private final Map<Peer, LoopInbox> devices = new ConcurrentHashMap<>();

    /** Each list is replaced and never changed. */
    private final Map<Gid, List<LoopInbox>> groups = new ConcurrentHashMap<>();

    private int attached;

    /** Gives a device the next free address, and returns how many have been tried before it. */
    synchronized int attach(LoopInbox inbox) {
        while (devices.putIfAbsent(addressOf(attached), inbox) != null) {
            attached++;
        }
        return attached++;
    }

    static Peer addressOf(int ordinal) {
        return new Peer(new Gid(0, FIRST_GID + ((ordinal + 1) & HOST_MASK)), Peer.ROCE_PORT);
    }

    synchronized void detach(Peer address) {
        LoopInbox inbox = devices.remove(address);
        for (Gid group : groups.keySet()) {
            leave(group, inbox);
        }
    }

    @Nullable
    LoopInbox find(Peer address) {
        return devices.get(address);
    }

    List<LoopInbox> membersOf(Gid group) {
        return groups.getOrDefault(group, List.of());
    }

    synchronized void join(Gid group, LoopInbox inbox) {
        List<LoopInbox> members = new ArrayList<>(membersOf(group));
        if (!members.contains(inbox)) {
            members.add(inbox);
            groups.put(group, members);
        }
    }

    synchronized void leave(Gid group, @Nullable LoopInbox inbox) {
        List<LoopInbox> members = new ArrayList<>(membersOf(group));
        members.remove(inbox);
        if (members.isEmpty()) {
            groups.remove(group);
        } else {
            groups.put(group, members);
        }
    }
}
