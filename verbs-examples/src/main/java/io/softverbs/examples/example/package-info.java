/** Small programs that each show one feature and check what they show. */
@NullMarked
package io.softverbs.examples.example;

import org.jspecify.annotations.NullMarked;
