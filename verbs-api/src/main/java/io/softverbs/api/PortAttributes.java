package io.softverbs.api;

/**
 * The state of a device's port ({@code ibv_port_attr}).
 *
 * @param active whether the port passes traffic
 * @param maxMtu the largest MTU that the device knows
 * @param activeMtu the largest MTU that its link carries, which bounds a datagram
 * @param lid the local identifier; on RoCE it is the UDP port, or 0 for the standard port 4791
 * @param maxMessageSize the most bytes in one message
 * @param queueKeyViolations datagrams dropped for a wrong Q_Key
 * @param partitionKeyViolations packets dropped for a wrong P_Key
 */
public record PortAttributes(
        boolean active,
        Mtu maxMtu,
        Mtu activeMtu,
        int lid,
        long maxMessageSize,
        long queueKeyViolations,
        long partitionKeyViolations) {}
