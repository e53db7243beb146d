package io.softverbs.api.cm;

import io.softverbs.api.AddressVector;
import io.softverbs.api.ProtectionDomain;

/**
 * Where to send datagrams for a service or a multicast group ({@code rdma_ud_param}).
 *
 * @param addressVector what {@link ProtectionDomain#createAddressHandle(AddressVector)} needs
 * @param queuePairNumber the queue pair to name in each send
 * @param queueKey the Q_Key to give in each send
 */
public record DatagramTarget(AddressVector addressVector, int queuePairNumber, int queueKey) {}
