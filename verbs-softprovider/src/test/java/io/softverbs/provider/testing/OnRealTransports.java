package io.softverbs.provider.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** As {@link OnEachTransport}, for a test that needs threads and the real clock. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@OnEachTransport({TransportKind.LOOP, TransportKind.ROCE, TransportKind.IWARP})
public @interface OnRealTransports {}
