/**
 * An NVMe over Fabrics target that runs on one thread and uses only the verbs API.
 *
 * <p>Read {@code NvmeTarget} and {@code HostQueue} for the RDMA: handlers, accepting, receiving commands and moving their
 * data. {@code Subsystem} and {@code Controller} give the commands their meaning, and call no verb.
 */
@NullMarked
package io.softverbs.examples.nvme;

import org.jspecify.annotations.NullMarked;
