/** The rings in direct memory that the application and the device share, in the mlx5 layout. */
@NullMarked
package io.softverbs.provider.ring;

import org.jspecify.annotations.NullMarked;
