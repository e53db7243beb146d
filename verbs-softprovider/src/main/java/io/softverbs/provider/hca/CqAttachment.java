package io.softverbs.provider.hca;

/**
 * Where a work queue completes.
 *
 * @param queueIndex the number by which the driver finds the work queue again when it polls a CQE
 */
public record CqAttachment(Cq cq, int queueIndex) {}
