/** Puts devices together from options, an engine, a link and a protocol. */
@NullMarked
package io.softverbs.provider.assembly;

import org.jspecify.annotations.NullMarked;
