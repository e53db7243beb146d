package io.softverbs.examples;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.LinkLayer;
import io.softverbs.api.PortAttributes;
import io.softverbs.api.TransportType;
import io.softverbs.api.Verbs;
import io.softverbs.examples.cli.Devices;
import io.softverbs.provider.SoftDevice;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Locale;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Prints a device in the layout of {@code ibv_devinfo -v}. */
@Command(
        name = "devinfo",
        description = "Show a device's limits, capabilities and port, like ibv_devinfo -v.",
        footer = {"%nExample:", "  softverbs devinfo -d 'loop?profile=rxe'"})
final class DevInfo implements Runnable {
    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(
            names = {"-d", "--ib-dev"},
            paramLabel = "SPEC",
            description = Devices.SPEC_HELP + " Default: roce:127.0.0.1.")
    @Nullable
    String spec;

    @Option(
            names = {"-v", "--verbose"},
            description = "Accepted; everything is always shown.")
    boolean verbose;

    @Option(
            names = {"-l", "--list"},
            description = "List the devices that need no address: loop, and this machine's real adapters.")
    boolean list;

    @Override
    public void run() {
        if (list) {
            Verbs.devices().forEach(command.commandLine().getOut()::println);
            return;
        }
        try (Device device = spec == null ? Devices.openRoce(Devices.LOCALHOST) : Devices.open(spec)) {
            command.commandLine().getOut().println("hca_id:\t" + device.name());
            printDevice(device);
            printPort(device);
            device.extension(SoftDevice.class)
                    .map(SoftDevice::limitation)
                    .filter(text -> !text.isEmpty())
                    .ifPresent(text -> field(1, "note", text));
        }
    }

    private void printDevice(Device device) {
        TransportType transport = device.transport();
        field(
                1,
                "transport",
                (transport == TransportType.IWARP ? "iWARP" : "InfiniBand") + " (" + transport.value() + ")");
        field(
                1,
                "node_guid",
                groups(ByteBuffer.allocate(8).putLong(device.guid()).array()));
        field(1, "phys_port_cnt", 1);
        for (Limit limit : Limit.values()) {
            field(1, limit.name().toLowerCase(Locale.ROOT), device.limit(limit));
        }
        field(1, "atomic_cap", device.supports(Capability.ATOMICS) ? "ATOMIC_HCA (1)" : "ATOMIC_NONE (0)");
        field(1, "capabilities", capabilities(device, true));
        field(1, "lacks", capabilities(device, false));
    }

    private static String capabilities(Device device, boolean supported) {
        StringJoiner names = new StringJoiner("\n\t\t\t\t\t").setEmptyValue("none");
        for (Capability capability : Capability.values()) {
            if (device.supports(capability) == supported) {
                names.add(capability.name());
            }
        }
        return names.toString();
    }

    private void printPort(Device device) {
        PortAttributes port = device.queryPort();
        command.commandLine().getOut().println("\t\tport:\t1");
        field(3, "state", port.active() ? "PORT_ACTIVE (4)" : "PORT_DOWN (1)");
        field(3, "max_mtu", port.maxMtu().bytes() + " (" + port.maxMtu().value() + ")");
        field(
                3,
                "active_mtu",
                port.activeMtu().bytes() + " (" + port.activeMtu().value() + ")");
        field(3, "port_lid", port.lid());
        field(3, "link_layer", device.linkLayer() == LinkLayer.ETHERNET ? "Ethernet" : "InfiniBand");
        field(3, "max_msg_sz", "0x" + Long.toHexString(port.maxMessageSize()));
        field(3, "bad_pkey_cntr", "0x" + Long.toHexString(port.partitionKeyViolations()));
        field(3, "qkey_viol_cntr", "0x" + Long.toHexString(port.queueKeyViolations()));
        field(3, "gid_tbl_len", 1);
        // Of an adapter's table this shows only the GID in use, whose kind the API does not tell.
        boolean roce = Devices.isEmulated(device) && device.transport() != TransportType.IWARP;
        field(3, "GID[  0]", device.gid() + (roce ? ", RoCE v2" : ""));
    }

    private static String groups(byte[] bytes) {
        return HexFormat.of().formatHex(bytes).replaceAll("(....)(?!$)", "$1:");
    }

    /** Pads with tabs to the column where ibv_devinfo has its values. */
    private void field(int indent, String name, Object value) {
        int column = indent == 1 ? 5 : 6;
        int tabs = Math.max(1, column - indent - (name.length() + 1) / 8);
        command.commandLine().getOut().println("\t".repeat(indent) + name + ":" + "\t".repeat(tabs) + value);
    }
}
