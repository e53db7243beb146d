package io.softverbs.provider.conformance;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * The behaviours that do not apply to iWARP, named as in {@link Row}. The test asserts that iWARP lacks what they are
 * about, so they do not count as tested there.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@interface NotOnIwarp {
    String[] value();
}
