package io.softverbs.provider;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/** Reads device specs. It takes address literals and {@code localhost} only, so it never asks a name server. */
final class SpecParser {
    private static final int ROCE_PORT = 4791;
    private static final String FORMS = "loop, roce:ADDRESS[:PORT] or iwarp:ADDRESS";
    private static final String OPTIONS =
            "profile, mtu, fabric, pcap, loss, seed, check, latedma, rfc7306, crc, p2p, mss, io, rcvbuf";

    private SpecParser() {}

    static DeviceOptions parse(String spec) {
        int question = spec.indexOf('?');
        DeviceOptions options = parseDevice(question < 0 ? spec : spec.substring(0, question));
        if (question >= 0) {
            Set<String> seen = new HashSet<>();
            for (String option : spec.substring(question + 1).split("&", -1)) {
                int equals = option.indexOf('=');
                if (equals <= 0 || equals == option.length() - 1) {
                    throw invalid("the option '" + option + "' is not of the form name=value");
                }
                if (!seen.add(option.substring(0, equals))) {
                    throw invalid("the option " + option.substring(0, equals) + " is given twice");
                }
                set(options, option.substring(0, equals), option.substring(equals + 1));
            }
        }
        return options;
    }

    private static DeviceOptions parseDevice(String device) {
        if (device.equals("loop")) {
            return DeviceOptions.loop();
        }
        boolean roce = device.startsWith("roce:");
        if (!roce && !device.startsWith("iwarp:")) {
            throw invalid("'" + device + "' is not " + FORMS);
        }
        String rest = device.substring(device.indexOf(':') + 1);
        int colon = rest.indexOf(':', rest.startsWith("[") ? Math.max(0, rest.indexOf(']')) : 0);
        if (colon >= 0 && colon != rest.lastIndexOf(':')) {
            throw invalid("'" + rest + "' is not ADDRESS[:PORT]; an IPv6 address goes in brackets, as in [::1]");
        }
        InetAddress host = parseHost(colon < 0 ? rest : rest.substring(0, colon));
        if (roce) {
            long port = colon < 0 ? ROCE_PORT : parseNumber("the port", rest.substring(colon + 1), 0, 0xFFFF);
            return DeviceOptions.roce(new InetSocketAddress(host, (int) port));
        }
        if (colon >= 0) {
            throw invalid("'" + device + "' has a port, but on iWARP each listener picks its own");
        }
        return DeviceOptions.iwarp(host);
    }

    private static InetAddress parseHost(String text) {
        if (text.equals("localhost")) {
            return InetAddress.getLoopbackAddress();
        }
        try {
            // In brackets the JDK takes a literal or fails, and keeps the scope of a link-local address.
            return text.startsWith("[")
                    ? InetAddress.getByName(text)
                    : Gid.parse(text).toInetAddress();
        } catch (UnknownHostException | IllegalArgumentException | VerbsException e) {
            throw invalid("'" + text + "' is not an IPv4 address, an IPv6 address in brackets, or localhost");
        }
    }

    private static void set(DeviceOptions options, String name, String value) {
        switch (name) {
            case "profile" -> options.profile(parseProfile(value));
            case "mtu" -> options.mtu(Mtu.ofBytes((int) parseNumber(name, value, 256, 4096)));
            case "fabric" -> options.fabric(value);
            case "pcap" -> options.pcap(parsePath(name, value));
            case "loss" -> options.loss(parseShare(value));
            case "seed" -> options.seed(parseNumber(name, value, Long.MIN_VALUE, Long.MAX_VALUE));
            case "check" -> options.check(parseFlag(name, value));
            case "latedma" -> options.lateDma(parseFlag(name, value));
            case "rfc7306" -> options.rfc7306(parseFlag(name, value));
            case "crc" -> options.crc(parseFlag(name, value));
            case "p2p" -> options.peerToPeer(parseFlag(name, value));
            case "mss" -> options.maxSegmentSize((int) parseNumber(name, value, 0, Integer.MAX_VALUE));
            case "io" -> options.io(parseIo(value));
            case "rcvbuf" -> options.receiveBuffer((int) parseNumber(name, value, 0, Integer.MAX_VALUE));
            default -> throw invalid("there is no option '" + name + "'; the options are " + OPTIONS);
        }
    }

    private static Profile parseProfile(String value) {
        return ProfileParser.BUILT_IN.contains(value)
                ? Profile.named(value)
                : Profile.read(parsePath("profile", value));
    }

    static long parseNumber(String name, String value, long least, long most) {
        long number;
        try {
            number = Long.parseLong(value);
        } catch (NumberFormatException e) {
            throw invalid(name + " is '" + value + "'; it must be a whole number");
        }
        if (number < least || number > most) {
            throw invalid(name + " is " + number + "; it must be from " + least + " to " + most);
        }
        return number;
    }

    private static double parseShare(String value) {
        try {
            return Double.parseDouble(value);
        } catch (NumberFormatException e) {
            throw invalid("loss is '" + value + "'; it must be a number from 0 to 1");
        }
    }

    static boolean parseFlag(String name, String value) {
        if (!value.equals("true") && !value.equals("false")) {
            throw invalid(name + " is '" + value + "'; it must be true or false");
        }
        return value.equals("true");
    }

    private static Path parsePath(String name, String value) {
        try {
            return Path.of(value);
        } catch (InvalidPathException e) {
            throw invalid(name + " is '" + value + "', which is no file name: " + e.getReason());
        }
    }

    private static DeviceOptions.Io parseIo(String value) {
        for (DeviceOptions.Io io : DeviceOptions.Io.values()) {
            if (io.name().toLowerCase(Locale.ROOT).equals(value)) {
                return io;
            }
        }
        throw invalid("io is '" + value + "'; it must be auto, nio or epoll");
    }

    private static VerbsException invalid(String explanation) {
        return new VerbsException(Errno.EINVAL, explanation);
    }
}
