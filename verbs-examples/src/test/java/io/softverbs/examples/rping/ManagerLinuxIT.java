package io.softverbs.examples.rping;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The connection manager against librdmacm's other programs, and against {@code cm-peer.c}. */
@AgainstLinux
class ManagerLinuxIT {
    private static final List<String> FOUND =
            List.of("found 0102030405060708", "found 0102030405060800", "found fedcba9876543210");
    private static final String LEFT = "left fedcba9876543210";

    private static final int UDADDY_PORT = 7174;

    private static String program;

    private int port = LinuxPeer.freshPort();

    /** Returns the command line of a tool, and takes udaddy's port, which has no flag. */
    private String command(String tool) {
        if (tool.equals("udaddy")) {
            port = UDADDY_PORT;
            return tool;
        }
        return tool + " -p " + port;
    }

    private static String cmPeer(LinuxPeer linux) throws IOException {
        if (program == null) {
            program = linux.compile("cm-peer");
        }
        return program;
    }

    private Run server(LinuxPeer linux, String role) {
        Run server = linux.java(Counterpart.class, role + " " + linux.spec() + " " + port);
        server.awaitPort();
        return server;
    }

    private String client(LinuxPeer linux, String role) {
        try (Run client =
                linux.java(Counterpart.class, role + " " + linux.spec() + " " + port + " " + linux.address())) {
            return client.expectSuccess();
        }
    }

    private static String inGuest(LinuxPeer linux, String command) {
        try (Run run = linux.guest(command)) {
            return run.expectSuccess();
        }
    }

    @ParameterizedTest
    @CsvSource({"ucmatose, rxe", "ucmatose, siw", "udaddy, rxe"})
    void asClientOf(String tool, String stack) {
        LinuxPeer linux = RpingLinuxIT.peer(stack);
        try (Run server = linux.guest(command(tool))) {
            linux.awaitCmListener(port);
            assertContains(client(linux, tool), "received 1000 bytes");
            assertContains(server.expectSuccess(), "data transfers complete", "return status 0");
        }
    }

    @ParameterizedTest
    @CsvSource({"ucmatose, rxe", "ucmatose, siw", "udaddy, rxe"})
    void asServerOf(String tool, String stack) {
        LinuxPeer linux = RpingLinuxIT.peer(stack);
        String client = command(tool) + " -s " + LinuxPeer.HOST;
        try (Run server = server(linux, tool)) {
            assertContains(inGuest(linux, client), "data transfers complete", "return status 0");
            assertContains(server.expectSuccess(), "received 1000 bytes");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void linuxRejects(String stack) throws IOException {
        LinuxPeer linux = RpingLinuxIT.peer(stack);
        assertContains(client(linux, "knock"), "ECONNREFUSED", linux.address() + ":" + port, "nothing listens");
        try (Run server = linux.guest(cmPeer(linux) + " reject " + port)) {
            linux.awaitCmListener(port);
            assertContains(client(linux, "knock"), "ECONNREFUSED", "the application refused", "data 'no room'");
            assertContains(server.expectSuccess(), "CONNECT_REQUEST status 0 data 'may I'");
        }
    }

    @ParameterizedTest
    @CsvSource({"rxe, 28, REJECTED status 8", "siw, -104, Connection refused"})
    void linuxIsRejected(String stack, int refused, String noListener) throws IOException {
        LinuxPeer linux = RpingLinuxIT.peer(stack);
        String knock = cmPeer(linux) + " knock " + LinuxPeer.HOST + " ";
        try (Run server = server(linux, "reject")) {
            assertContains(inGuest(linux, knock + port), "REJECTED status " + refused + " data 'no room'");
            assertContains(inGuest(linux, knock + LinuxPeer.freshPort()), noListener);
            assertContains(server.out(), "asked 'may I'");
        }
    }

    @Test
    void atomicsOnLinuxsMemory() throws IOException {
        LinuxPeer linux = LinuxPeer.rxe();
        try (Run server = linux.guest(cmPeer(linux) + " lend " + port)) {
            linux.awaitCmListener(port);
            assertEquals(FOUND, client(linux, "borrow").lines().toList());
            assertContains(server.expectSuccess(), LEFT);
        }
    }

    @Test
    void linuxsAtomicsOnOurMemory() throws IOException {
        LinuxPeer linux = LinuxPeer.rxe();
        try (Run server = server(linux, "lend")) {
            String output = inGuest(linux, cmPeer(linux) + " borrow " + LinuxPeer.HOST + " " + port);
            assertEquals(FOUND, output.lines().toList());
            assertContains(server.expectSuccess(), LEFT);
        }
    }
}
