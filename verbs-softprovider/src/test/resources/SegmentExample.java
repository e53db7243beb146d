import io.softverbs.api.Access;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.Verbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;

/** The code of docs/event-loops.md that needs JDK 22. It is a resource because the tests are compiled for JDK 17. */
public class SegmentExample {
    public static void main(String[] arguments) {
        try (Device device = Verbs.open("loop");
                ProtectionDomain pd = device.allocateProtectionDomain()) {
            try (Arena arena = Arena.ofShared()) {
                MemorySegment segment = arena.allocate(4096);
                try (MemoryRegion region = pd.registerSegment(segment, Access.LOCAL_WRITE)) {
                    region.put(0, "one memory".getBytes(StandardCharsets.UTF_8));
                    System.out.println(segment.getString(0));
                } // after this the device never touches the memory
            }
        }
    }
}
