/** The {@code softverbs} command line. */
@NullMarked
package io.softverbs.examples;

import org.jspecify.annotations.NullMarked;
