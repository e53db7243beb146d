package io.softverbs.provider.sim;

/** What {@link Simulation#breakStream} does to a TCP connection. */
public enum StreamFault {
    /** The receiver finds the stream ended, as if the sender had closed it. */
    CUT,
    /** Both ends find the connection reset. */
    RESET,
    /** Nothing more arrives in that direction until {@link Simulation#heal()}. */
    STALL,
    /** One bit of the next byte is flipped, which only an MPA CRC reliably finds. */
    CORRUPT
}
