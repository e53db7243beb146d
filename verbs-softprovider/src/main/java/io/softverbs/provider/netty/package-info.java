/** The sockets: UDP and TCP on Netty's NIO or epoll transport, run by whichever thread holds the engine's lock. */
@NullMarked
package io.softverbs.provider.netty;

import org.jspecify.annotations.NullMarked;
