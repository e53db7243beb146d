/** The counterparts of Linux's {@code ibv_*_pingpong} programs. */
@NullMarked
package io.softverbs.examples.pingpong;

import org.jspecify.annotations.NullMarked;
