/** iWARP over a byte stream: MPA (RFC 5044 and 6581), DDP (RFC 5041) and RDMAP (RFC 5040 and 7306). */
@NullMarked
package io.softverbs.provider.iwarp;

import org.jspecify.annotations.NullMarked;
