/**
 * Connects queue pairs by address and port on every transport, as librdmacm does.
 *
 * <p>{@link io.softverbs.api.cm.Connection} and {@link io.softverbs.api.cm.Listener} block, like sockets. They are
 * built on the event form, {@link io.softverbs.api.cm.EventChannel} and {@link io.softverbs.api.cm.ConnectionId}, in
 * which no call waits for a peer, so that one thread can serve thousands of connections.
 */
@NullMarked
package io.softverbs.api.cm;

import org.jspecify.annotations.NullMarked;
