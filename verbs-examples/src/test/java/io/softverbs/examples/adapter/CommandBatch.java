package io.softverbs.examples.adapter;

import io.softverbs.examples.Main;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;

/** Runs each argument as a command line, all in one JVM, and stops at the first that fails. */
public final class CommandBatch {
    private CommandBatch() {}

    public static void main(String[] commands) {
        PrintWriter out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
        for (String command : commands) {
            int status = Main.run(out, out, command.split(" ", -1));
            out.println("[" + command + "] gave " + status);
            if (status != 0) {
                System.exit(status);
            }
        }
    }
}
