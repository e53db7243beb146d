/** Random workloads under random faults, checked against a model that knows only the verbs and no protocol. */
@NullMarked
package io.softverbs.examples.simulate;

import org.jspecify.annotations.NullMarked;
