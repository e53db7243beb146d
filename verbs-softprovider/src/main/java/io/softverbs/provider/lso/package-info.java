/** The rule sets that edit the header of each segment of a large send. */
@NullMarked
package io.softverbs.provider.lso;

import org.jspecify.annotations.NullMarked;
