package io.softverbs.provider.sim;

import io.softverbs.api.Device;
import io.softverbs.api.Gid;
import io.softverbs.api.rules.Checks;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Ordering;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.assembly.Assembly;
import io.softverbs.provider.cm.FabricAddresses;
import io.softverbs.provider.driver.DeviceHandle;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.SimulatedNode;
import io.softverbs.provider.engine.SimulatedRunner;
import io.softverbs.provider.engine.ThreadScheduler;
import io.softverbs.provider.hca.RefusalNotes;
import io.softverbs.provider.link.Peer;
import io.softverbs.provider.tap.CapturedPacket;
import io.softverbs.provider.tap.PacketObservers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** The nodes of a simulation: it opens their devices, crashes them and starts them again. */
final class Cluster {
    // 198.18.0.0/15 is set aside for tests of networks, so no real host has such an address.
    private static final int FIRST_ADDRESS = 0xC6120001;
    private static final int MAX_ADDRESSES = (1 << 17) - 2;

    private final Engine engine;
    private final ThreadScheduler scheduler;
    private final SplittableRandom identities;
    private final PacketNetwork packets;
    private final SimulatedTcp tcp;
    private final SimulationRecorder recorder;
    private final RefusalNotes notes = new RefusalNotes();
    private final FabricAddresses addresses = new FabricAddresses();
    private final Map<Device, Member> members = new LinkedHashMap<>();
    private final List<Device> unwatchedIwarp = new ArrayList<>();
    private int usedAddresses;

    /** One life of a node, from opening or restarting its device until a crash. */
    private static final class Member {
        final SimulatedNode node = new SimulatedNode();
        final DeviceOptions options;
        boolean restarted;

        Member(DeviceOptions options) {
            this.options = options;
        }
    }

    Cluster(
            SimulatedRunner runner,
            SplittableRandom identities,
            PacketNetwork packets,
            SimulatedTcp tcp,
            SimulationRecorder recorder) {
        this.recorder = recorder;
        engine = runner.engine();
        scheduler = runner.scheduler();
        this.identities = identities;
        this.packets = packets;
        this.tcp = tcp;
    }

    Device open(DeviceOptions options) {
        if (usedAddresses == MAX_ADDRESSES) {
            throw Checks.invalid("all " + MAX_ADDRESSES + " addresses of the simulation have been used");
        }
        Device device =
                assemble(new Gid(0, 0xFFFFL << 32 | Integer.toUnsignedLong(FIRST_ADDRESS + usedAddresses)), options);
        usedAddresses++;
        return device;
    }

    private Device assemble(Gid gid, DeviceOptions options) {
        String host = gid.toInetAddress().getHostAddress();
        Member member = new Member(options);
        Counters counters = new Counters();
        Assembly assembly = new Assembly(options, engine, counters, identities.split(), notes, addresses);
        assembly.observeWith(new SchedulingPoints(scheduler, member.node));
        boolean records = options.timeline() != null || options.keptTimeline() != null;
        assembly.recordIn(records ? recorder.start() : recorder.recording());
        WeakOrdering weak = options.ordering() == Ordering.STRONG ? null : new WeakOrdering();
        if (weak != null) {
            assembly.observeWith(weak);
        }
        DeviceHandle device;
        if (options.kind() == DeviceOptions.Kind.IWARP) {
            device = assembly.iwarp("iwarp:" + host, tcp.attach(gid.toInetAddress()), () -> {});
            unwatchedIwarp.add(device);
        } else {
            device = assembly.roce("roce:" + host, packets.attach(Peer.ofLid(gid, 0), counters), () -> {});
        }
        if (weak != null) {
            weak.attach(new WeakDevice(device.hca(), gid, tcp.medium, identities.split(), options.ordering()));
        }
        members.put(device, member);
        recorder.onOpened(member.node, device);
        return device;
    }

    boolean isEmpty() {
        return members.isEmpty();
    }

    private Member memberOf(Device device) {
        Member member = members.get(device);
        if (member == null) {
            throw Checks.invalid(device.name() + " is not a device of this simulation");
        }
        return member;
    }

    Gid addressOf(Device device) {
        memberOf(device);
        return device.gid();
    }

    /** Returns the node of a device that has not crashed. */
    SimulatedNode nodeOf(Device device) {
        SimulatedNode node = memberOf(device).node;
        if (node.hasCrashed()) {
            throw Checks.invalid(device.name() + " has crashed; use the device that restart returns");
        }
        return node;
    }

    void crash(Device device) {
        SimulatedNode node = memberOf(device).node;
        if (node.hasCrashed()) {
            return;
        }
        recorder.addFault(device, "crashes");
        // Cut off first, so that no peer hears of what the threads and the device do as they end.
        packets.cutOff(Peer.ofLid(device.gid(), 0));
        tcp.crash(device.gid());
        scheduler.crash(node);
        // No thread is switched or stopped under the lock, so nobody sees the node half gone.
        engine.lock();
        try {
            device.close();
        } finally {
            engine.unlock();
        }
    }

    Device restart(Device crashed) {
        Member member = memberOf(crashed);
        if (!member.node.hasCrashed() || member.restarted) {
            throw Checks.invalid(
                    crashed.name() + (member.restarted ? " has been restarted already" : " has not crashed"));
        }
        member.restarted = true;
        recorder.addFault(crashed, "restarts");
        return assemble(crashed.gid(), member.options);
    }

    /** Shows the observers the frames of each iWARP device that they do not see yet. */
    void watchStreams(PacketObservers observers) {
        // Under the lock, so that opening a device never switches threads.
        engine.lock();
        try {
            watchNewStreams(observers);
        } finally {
            engine.unlock();
        }
    }

    private void watchNewStreams(PacketObservers observers) {
        while (!unwatchedIwarp.isEmpty()) {
            Device device = unwatchedIwarp.remove(0);
            if (tcp.find(device.gid()) != null && !memberOf(device).node.hasCrashed()) {
                SoftDevice.of(device).onPacket(packet -> {
                    if (packet.isOutgoing()) {
                        observers.show((CapturedPacket) packet);
                    }
                });
            }
        }
    }

    void close() {
        List.copyOf(members.keySet()).forEach(Device::close);
    }
}
