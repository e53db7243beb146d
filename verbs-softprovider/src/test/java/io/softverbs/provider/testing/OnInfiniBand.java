package io.softverbs.provider.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** As {@link OnEachTransport}, for what iWARP lacks or does otherwise. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@OnEachTransport({TransportKind.LOOP, TransportKind.ROCE, TransportKind.SIMULATED})
public @interface OnInfiniBand {}
