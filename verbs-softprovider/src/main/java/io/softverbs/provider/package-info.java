/** The options of the emulated adapter, and what it can do beyond the verbs. */
@NullMarked
package io.softverbs.provider;

import org.jspecify.annotations.NullMarked;
