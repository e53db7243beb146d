package io.softverbs.api;

/**
 * The sizes of a queue pair's queues ({@code ibv_qp_cap}).
 *
 * @param maxSendRequests requests that the send queue holds
 * @param maxReceiveRequests requests that the receive queue holds
 * @param maxSendSges entries in one send request
 * @param maxReceiveSges entries in one receive request
 * @param maxInlineData bytes of inline data in one request
 * @param maxLsoHeader bytes in the header of a large send
 */
public record QueueSizes(
        int maxSendRequests,
        int maxReceiveRequests,
        int maxSendSges,
        int maxReceiveSges,
        int maxInlineData,
        int maxLsoHeader) {}
