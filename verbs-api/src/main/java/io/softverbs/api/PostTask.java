package io.softverbs.api;

/**
 * One step of {@link Device#postTasks} ({@code ibv_exp_task}).
 *
 * @param queuePair where to post
 * @param requests a chain of send or of receive requests
 */
public record PostTask(QueuePair queuePair, WorkRequest<?> requests) {}
