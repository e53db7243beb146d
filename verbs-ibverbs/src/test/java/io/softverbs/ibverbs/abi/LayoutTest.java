package io.softverbs.ibverbs.abi;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.AsyncEvent;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.Mtu;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.TransportType;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.rules.Checks;
import io.softverbs.api.rules.IdChecks;
import io.softverbs.ibverbs.abi.VerbsHeader.QpInitAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.SrqInitAttr;
import io.softverbs.ibverbs.abi.VerbsHeader.VerbsContext;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Compares every size, offset and constant that the provider uses with what the C compiler makes of the installed
 * headers. It is skipped without them, unless the system property {@code softverbs.headers} is {@code required}.
 */
class LayoutTest {
    private static final List<Class<?>> HEADERS = List.of(VerbsHeader.class, ManagerHeader.class, SystemHeader.class);

    /** Later releases add members to these, and the library is told how much the caller knows. */
    private static final Set<String> GROWING = Set.of("verbs_context", "ibv_device_attr_ex", "ibv_port_attr");

    /** The provider passes the extended struct where the plain one is asked for. */
    private static final Map<String, String> PLAIN =
            Map.of("ibv_qp_init_attr_ex", "ibv_qp_init_attr", "ibv_srq_init_attr_ex", "ibv_srq_init_attr");

    /** What the provider takes each C expression to be. */
    private final Map<String, Long> expected = new LinkedHashMap<>();

    @TempDir
    Path directory;

    @BeforeAll
    static void needsTheHeaders() {
        Assumptions.assumeTrue(
                "required".equals(System.getProperty("softverbs.headers"))
                        || Stream.of("/usr/include/infiniband/verbs.h", "/usr/include/rdma/rdma_cma.h", "/usr/bin/gcc")
                                .allMatch(file -> Files.exists(Path.of(file))),
                "it needs gcc, libibverbs-dev and librdmacm-dev");
    }

    @Test
    void structsAreLaidOutAsInTheHeaders() throws Exception {
        for (Class<?> header : HEADERS) {
            for (Class<?> type : header.getClasses()) {
                for (Field field : type.getFields()) {
                    switch (field.get(null)) {
                        case Struct struct -> expectSize(struct);
                        case Member member -> expectMember(member);
                        default -> throw new AssertionError(field + " would not be checked");
                    }
                }
            }
        }
        assertCompilerAgrees(400);
    }

    private void expectSize(Struct struct) {
        String size = "sizeof(struct " + struct.name() + ")";
        if (GROWING.contains(struct.name())) {
            expected.put(size + " >= " + struct.size(), 1L);
        } else {
            expected.put(size, (long) struct.size());
        }
    }

    private void expectMember(Member member) {
        expected.put("sizeof(((struct %s *) 0)->%s)".formatted(member.struct(), member.name()), (long) member.size());
        String offset = "offsetof(struct %s, " + member.name() + ")";
        if (member.struct().equals("verbs_context")) {
            // It grows at its start, and is reached from the context at its end.
            expected.put(
                    "offsetof(struct verbs_context, context) - " + offset.formatted(member.struct()),
                    (long) VerbsContext.CONTEXT.offset() - member.offset());
            return;
        }
        expected.put(offset.formatted(member.struct()), (long) member.offset());
        boolean inPlain = member.struct().equals("ibv_qp_init_attr_ex")
                ? member.offset() < QpInitAttr.COMP_MASK.offset()
                : member.offset() < SrqInitAttr.COMP_MASK.offset();
        if (PLAIN.containsKey(member.struct()) && inPlain) {
            expected.put(offset.formatted(PLAIN.get(member.struct())), (long) member.offset());
        }
    }

    @Test
    void constantsHaveTheValuesOfTheHeaders() throws Exception {
        for (Class<?> header : HEADERS) {
            for (Field field : header.getFields()) {
                expected.put(field.getName(), field.getLong(null));
            }
        }
        expect("", Errno.values(), Errno::value);
        expect("IBV_", Mtu.values(), Mtu::value);
        expect("IBV_ACCESS_", Access.values(), Access::value, "WINDOW_BIND", "MW_BIND");
        expect("IBV_EVENT_", AsyncEvent.Type.values(), AsyncEvent.Type::value);
        expect("IBV_MW_", MemoryWindow.Type.values(), MemoryWindow.Type::value);
        expect("IBV_QP_", QueuePairAttributes.Field.values(), QueuePairAttributes.Field::value);
        expect("IBV_QPS_", QueuePairState.values(), QueuePairState::value);
        expect("IBV_QPT_", QueuePairType.values(), QueuePairType::value, "RECEIVE", "RECV");
        expect("IBV_TRANSPORT_", TransportType.values(), TransportType::value, "INFINIBAND", "IB");
        expect("IBV_WC_", CompletionStatus.values(), CompletionStatus::value);
        expect("RDMA_CM_EVENT_", ConnectionEvent.Type.values(), ConnectionEvent.Type::value);
        expect("RDMA_PS_", PortSpace.values(), PortSpace::value);
        expectOpcodes();
        expected.put("IBV_WC_GRH", (long) WorkCompletion.FLAG_GRH);
        expected.put("IBV_WC_WITH_IMM", (long) WorkCompletion.FLAG_IMMEDIATE);
        expected.put("IBV_WC_WITH_INV", (long) WorkCompletion.FLAG_INVALIDATED);
        expected.put("RDMA_UDP_QKEY", (long) IdChecks.QUEUE_KEY);
        expected.put("sizeof(struct ibv_grh)", (long) Checks.ROUTING_HEADER_BYTES);
        assertCompilerAgrees(180);
    }

    private void expectOpcodes() {
        expect(
                "IBV_WR_",
                Opcode.values(),
                Opcode::value,
                "COMPARE_AND_SWAP",
                "ATOMIC_CMP_AND_SWP",
                "FETCH",
                "ATOMIC_FETCH",
                "INVALIDATE",
                "INV",
                "WINDOW",
                "MW",
                "LARGE_SEND",
                "TSO");
        expect(
                "IBV_WC_",
                CompletionOpcode.values(),
                CompletionOpcode::value,
                "COMPARE_AND",
                "COMP",
                "_AND_",
                "_",
                "INVALIDATE",
                "INV",
                "WINDOW",
                "MW",
                "LARGE_SEND",
                "TSO",
                "RECEIVE",
                "RECV");
    }

    /** Expects an enum's values, but those of 256 to 258, which C lacks. Pairs of words turn Java's names into C's. */
    private <E extends Enum<E>> void expect(String prefix, E[] constants, ToIntFunction<E> value, String... words) {
        for (E constant : constants) {
            String name = constant.name();
            for (int i = 0; i < words.length; i += 2) {
                name = name.replace(words[i], words[i + 1]);
            }
            int number = value.applyAsInt(constant);
            if (number < 256 || number > 258 || constant instanceof QueuePairAttributes.Field) {
                expected.put(prefix + name, (long) number);
            }
        }
    }

    @Test
    void functionsAreDeclaredInTheHeadersAndFoundInTheLibraries() throws Exception {
        for (CFunction function : CFunction.values()) {
            expected.put("sizeof(&" + function.symbol() + ")", (long) Long.BYTES);
            assertTrue(function.exists(), function.symbol());
        }
        assertCompilerAgrees(60);
    }

    private void assertCompilerAgrees(int atLeast) throws Exception {
        assertTrue(expected.size() >= atLeast, "only " + expected.size() + " values were found");
        StringBuilder source = new StringBuilder();
        Stream.of("errno", "fcntl", "poll", "stddef", "stdio", "stdlib", "string", "unistd", "sys/eventfd")
                .forEach(header -> source.append("#include <" + header + ".h>\n"));
        source.append("#include <infiniband/verbs.h>\n#include <rdma/rdma_cma.h>\nint main(void) {\n");
        expected.keySet().forEach(value -> source.append("printf(\"%ld\\n\", (long) (" + value + "));\n"));
        Files.writeString(directory.resolve("layout.c"), source + "}\n");
        run("gcc", "-o", "layout", "layout.c");
        Iterator<String> printed = run("./layout").lines().iterator();
        List<String> wrong = new ArrayList<>();
        expected.forEach((expression, value) -> {
            long actual = Long.parseLong(printed.next());
            if (actual != value) {
                wrong.add(expression + " is " + actual + ", not " + value);
            }
        });
        assertEquals(List.of(), wrong);
    }

    private String run(String... command) throws Exception {
        Process process = new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(0, process.waitFor(), output);
        return output;
    }
}
