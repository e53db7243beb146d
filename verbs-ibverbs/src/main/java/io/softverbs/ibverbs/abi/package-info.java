/** The C side: the functions, structs and constants of libibverbs, librdmacm and libc on 64-bit Linux. */
@NullMarked
package io.softverbs.ibverbs.abi;

import org.jspecify.annotations.NullMarked;
