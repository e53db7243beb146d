package io.softverbs.provider;

import static io.softverbs.provider.Values.invalid;

import io.softverbs.api.Mtu;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Set;

/** Reads device specs. Only the names of files and fabrics keep their case. */
final class SpecParser {
    private static final int ROCE_PORT = 4791;
    private static final String FORMS = "loop, roce:ADDRESS[:PORT] or iwarp:ADDRESS";
    private static final String WRONG_SEPARATORS = ",;?:|+ \t\r\n";
    private static final String OPTIONS =
            "profile, mtu, fabric, pcap, timeline, loss, seed, check, latedma, ordering, rfc7306, crc, p2p, mss, io, rcvbuf";

    private SpecParser() {}

    static DeviceOptions parse(String spec) {
        int question = spec.indexOf('?');
        DeviceOptions options = parseDevice((question < 0 ? spec : spec.substring(0, question)).strip());
        if (question >= 0) {
            Set<String> seen = new HashSet<>();
            for (String option : spec.substring(question + 1).split("&", -1)) {
                int equals = option.indexOf('=');
                String name = Values.word(option.substring(0, Math.max(0, equals)));
                String value = option.substring(equals + 1).strip();
                if (name.isEmpty() || value.isEmpty()) {
                    throw invalid("the option '" + option + "' is not of the form name=value");
                }
                if (!seen.add(name)) {
                    throw invalid("the option " + name + " is given twice");
                }
                refuseSwallowedOption(name, value);
                set(options, name, value);
            }
        }
        return options;
    }

    /** A file or fabric can have any name, so {@code pcap=a.pcap,loss=0.1} would otherwise open with no loss. */
    private static void refuseSwallowedOption(String name, String value) {
        for (int equals = value.indexOf('='); equals >= 0; equals = value.indexOf('=', equals + 1)) {
            String before = Values.word(value.substring(0, equals));
            for (String other : OPTIONS.split(", ", -1)) {
                int separator = before.length() - other.length() - 1;
                if (separator >= 0
                        && before.endsWith(other)
                        && WRONG_SEPARATORS.indexOf(before.charAt(separator)) >= 0) {
                    throw invalid(name + " is '" + value + "', which has the option " + other
                            + " in it; put & between options, and quote the spec in a shell");
                }
            }
        }
    }

    private static DeviceOptions parseDevice(String device) {
        if (device.equalsIgnoreCase("loop")) {
            return DeviceOptions.loop();
        }
        if (device.indexOf('=') >= 0) {
            throw invalid("'" + device + "' has an option in it; the first option follows a question mark");
        }
        int kindEnd = device.indexOf(':');
        String kind = Values.word(device.substring(0, Math.max(0, kindEnd)));
        if (!kind.equals("roce") && !kind.equals("iwarp")) {
            throw invalid("'" + device + "' is not " + FORMS + "; " + LocalAddresses.choices());
        }
        String rest = device.substring(kindEnd + 1).strip();
        int colon = rest.indexOf(':', rest.startsWith("[") ? Math.max(0, rest.indexOf(']')) : 0);
        if (colon >= 0 && colon != rest.lastIndexOf(':')) {
            throw invalid("'" + rest + "' is not ADDRESS[:PORT]; an IPv6 address goes in brackets, as in [::1]");
        }
        InetAddress host = LocalAddresses.resolve(
                colon < 0 ? rest : rest.substring(0, colon).strip());
        if (kind.equals("roce")) {
            long port = colon < 0 ? ROCE_PORT : Values.number("the port", rest.substring(colon + 1), 0, 0xFFFF);
            return DeviceOptions.roce(new InetSocketAddress(host, (int) port));
        }
        if (colon >= 0) {
            throw invalid("'" + device + "' has a port, but on iWARP each listener picks its own");
        }
        return DeviceOptions.iwarp(host);
    }

    private static void set(DeviceOptions options, String name, String value) {
        switch (name) {
            case "profile" -> options.profile(ProfileParser.nameOrFile(value));
            case "mtu" -> options.mtu(Mtu.ofBytes(Values.size(name, value, 256, 4096)));
            case "fabric" -> options.fabric(value);
            case "pcap" -> options.pcap(Values.path(name, value));
            case "timeline" -> options.timeline(Values.path(name, value));
            case "loss" -> options.loss(Values.share(name, value));
            case "seed" -> options.seed(Values.number(name, value, Long.MIN_VALUE, Long.MAX_VALUE));
            case "check" -> options.parseCheck(name, value);
            case "latedma" -> options.lateDma(Values.flag(name, value));
            case "ordering" -> options.ordering(parseChoice(name, value, Ordering.values(), "strong, weak or relaxed"));
            case "rfc7306" -> options.rfc7306(Values.flag(name, value));
            case "crc" -> options.crc(Values.flag(name, value));
            case "p2p" -> options.peerToPeer(Values.flag(name, value));
            case "mss" -> options.maxSegmentSize(Values.size(name, value, 0, Integer.MAX_VALUE));
            case "io" -> options.io(parseChoice(name, value, DeviceOptions.Io.values(), "auto, nio or epoll"));
            case "rcvbuf" -> options.receiveBuffer(Values.size(name, value, 0, Integer.MAX_VALUE));
            default -> throw invalid("there is no option '" + name + "'; the options are " + OPTIONS);
        }
    }

    private static <E extends Enum<E>> E parseChoice(String name, String value, E[] choices, String inWords) {
        for (E choice : choices) {
            if (choice.name().equalsIgnoreCase(value)) {
                return choice;
            }
        }
        throw invalid(name + " is '" + value + "'; it must be " + inWords);
    }
}
