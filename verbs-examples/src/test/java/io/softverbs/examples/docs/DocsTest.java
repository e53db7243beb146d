package io.softverbs.examples.docs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The pages show only code that the build compiles, and their links lead somewhere. */
class DocsTest {
    private static final Pattern JAVA_BLOCK = Pattern.compile("```java\\R(.*?)```", Pattern.DOTALL);
    private static final Pattern LOCAL_LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]*))?\\)");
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

    @Test
    void eachLinkLeadsToAFileAndAHeading() throws IOException {
        List<String> broken = new ArrayList<>();
        int links = 0;
        for (Path page : pages()) {
            String prose = JAVA_BLOCK.matcher(Files.readString(page)).replaceAll("");
            for (Matcher link = LOCAL_LINK.matcher(prose); link.find(); links++) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                if (!Files.exists(target)
                        || (link.group(2) != null && !anchorsOf(target).contains(link.group(2)))) {
                    broken.add(page.getFileName() + ": " + link.group().substring(1));
                }
            }
        }
        assertNotEquals(0, links);
        assertEquals(List.of(), broken);
    }

    /** Returns the headings as GitHub names them in links. */
    private static List<String> anchorsOf(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(line -> line.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .strip()
                        .replace(' ', '-'))
                .toList();
    }
}
