/** Wrappers over any link that show its traffic, record it and disturb it. They are put in only when asked for. */
@NullMarked
package io.softverbs.provider.tap;

import org.jspecify.annotations.NullMarked;
