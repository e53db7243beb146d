/** The {@code perf} command: benchmarks in the manner of perftest, through the public API alone. */
@NullMarked
package io.softverbs.examples.perf;

import org.jspecify.annotations.NullMarked;
