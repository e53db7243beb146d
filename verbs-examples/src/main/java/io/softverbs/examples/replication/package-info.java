/**
 * A log that three nodes replicate by the rules of Raft, with one-sided verbs only. Each node shows its {@link Status}
 * in registered memory, and the others READ it: that carries heartbeats, votes and acknowledgements. The leader WRITEs
 * each {@link Batch} of entries into an inbox at the follower.
 *
 * <p>Neither a READ nor a WRITE is atomic, so both records have a checksum. A WRITE's completion says nothing about the
 * follower, so an entry counts as replicated only once the follower's status says so.
 */
@NullMarked
package io.softverbs.examples.replication;

import org.jspecify.annotations.NullMarked;
