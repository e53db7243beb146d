package io.softverbs.provider.testing;

/**
 * Two ends that can reach each other, on two devices.
 *
 * @param a the usual requester
 * @param b the usual responder
 */
public record Pair(End a, End b) {}
