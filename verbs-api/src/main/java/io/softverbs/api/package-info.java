/** The verbs, as libibverbs has them. Start at {@link io.softverbs.api.Verbs#open(String)}.
 *
 * <p>All verbs are thread-safe; requests, attributes and completions are plain mutable values and are not. A refused
 * call throws {@link io.softverbs.api.VerbsException} and changes nothing. Closing an object twice is harmless, closing
 * one that others use is EBUSY, and using a closed one is ENOENT. Providers implement the interfaces, users only call
 * them: they may gain methods. */
@NullMarked
package io.softverbs.api;

import org.jspecify.annotations.NullMarked;
