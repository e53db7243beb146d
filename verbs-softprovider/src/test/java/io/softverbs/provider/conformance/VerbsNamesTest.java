package io.softverbs.provider.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.reflect.Member;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.platform.commons.support.ReflectionSupport;

/** Every Java name in docs/verbs-names.md exists. */
class VerbsNamesTest {
    private static final Pattern JAVA_NAME = Pattern.compile("`([A-Z][a-z][\\w.]*)`");

    @Test
    void everyTypeAndMemberIsInTheApi() throws IOException {
        List<String> names = JAVA_NAME
                .matcher(CoverageTest.page("verbs-names.md"))
                .results()
                .map(match -> match.group(1))
                .toList();
        assertTrue(names.size() > 150, names.size() + " names were found");
        assertEquals(List.of(), names.stream().filter(name -> !exists(name)).toList());
    }

    private static boolean exists(String name) {
        int dot = name.lastIndexOf('.');
        return typesNamed(name).findAny().isPresent()
                || (dot > 0
                        && typesNamed(name.substring(0, dot))
                                .flatMap(type -> Stream.<Member>concat(
                                        Stream.of(type.getMethods()), Stream.of(type.getFields())))
                                .anyMatch(member -> member.getName().equals(name.substring(dot + 1))));
    }

    private static Stream<Class<?>> typesNamed(String name) {
        return Stream.of("io.softverbs.api.", "io.softverbs.api.cm.")
                .flatMap(prefix ->
                        ReflectionSupport.tryToLoadClass(prefix + name.replace('.', '$')).toOptional().stream());
    }
}
