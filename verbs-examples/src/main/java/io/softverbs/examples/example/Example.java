package io.softverbs.examples.example;

import java.io.IOException;

/** A program that shows one feature. It fails if the device does not do what it says. */
interface Example {
    /** Runs on the devices that the user chose. */
    void run(ExampleDevices devices) throws IOException, InterruptedException;
}
