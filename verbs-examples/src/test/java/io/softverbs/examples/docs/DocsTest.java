package io.softverbs.examples.docs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The pages show only code that the build compiles. */
class DocsTest {
    private static final Pattern JAVA_BLOCK = Pattern.compile("```java\\R(.*?)```", Pattern.DOTALL);
    private static final Path ROOT = findRoot();

    private static Path findRoot() {
        Path folder = Path.of("").toAbsolutePath();
        return Files.isDirectory(folder.resolve("docs")) ? folder : folder.getParent();
    }

    private static List<Path> find(Path folder, int depth, String ending) throws IOException {
        try (Stream<Path> files = Files.walk(folder, depth)) {
            return files.filter(file -> file.toString().endsWith(ending)).toList();
        }
    }

    private static List<Path> pages() throws IOException {
        List<Path> pages = new ArrayList<>(find(ROOT, 1, ".md"));
        pages.addAll(find(ROOT.resolve("docs"), 1, ".md"));
        return pages;
    }

    private static String withoutIndentation(String code) {
        return code.lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty())
                .collect(Collectors.joining("\n", "\n", "\n"));
    }

    @Test
    void eachJavaBlockIsInASourceFile() throws IOException {
        List<String> sources = new ArrayList<>();
        for (Path pom : find(ROOT, 2, "pom.xml")) {
            Path tree = pom.resolveSibling("src");
            for (Path file : Files.isDirectory(tree) ? find(tree, Integer.MAX_VALUE, ".java") : List.<Path>of()) {
                sources.add(withoutIndentation(Files.readString(file)));
            }
        }
        List<String> strays = new ArrayList<>();
        int blocks = 0;
        for (Path page : pages()) {
            for (Matcher block = JAVA_BLOCK.matcher(Files.readString(page)); block.find(); blocks++) {
                String code = withoutIndentation(block.group(1));
                if (sources.stream().noneMatch(source -> source.contains(code))) {
                    strays.add(page.getFileName() + ":" + code);
                }
            }
        }
        assertNotEquals(0, blocks);
        assertEquals(List.of(), strays);
    }
}
