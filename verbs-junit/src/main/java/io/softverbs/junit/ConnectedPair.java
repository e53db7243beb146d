package io.softverbs.junit;

/**
 * Two RC queue pairs in RTS that are connected to each other, each on a device of its own.
 *
 * @param a the side that connected
 * @param b the side that accepted
 */
public record ConnectedPair(Side a, Side b) {}
