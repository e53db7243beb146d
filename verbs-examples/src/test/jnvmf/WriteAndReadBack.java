import com.ibm.jnvmf.Controller;
import com.ibm.jnvmf.GenericStatusCode;
import com.ibm.jnvmf.IoQueuePair;
import com.ibm.jnvmf.KeyedNativeBuffer;
import com.ibm.jnvmf.Namespace;
import com.ibm.jnvmf.NvmIoCommand;
import com.ibm.jnvmf.NvmIoCommandSqe;
import com.ibm.jnvmf.NvmReadCommand;
import com.ibm.jnvmf.NvmWriteCommand;
import com.ibm.jnvmf.Nvme;
import com.ibm.jnvmf.NvmeQualifiedName;
import com.ibm.jnvmf.NvmfTransportId;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Random;

/** An ordinary jNVMf program: writes through one I/O queue and reads back through another. Takes HOST PORT NQN. */
public class WriteAndReadBack {
    private static final int WRITES = 96;
    private static final int[] BLOCKS = {1, 8, 9, 256};

    public static void main(String[] args) throws Exception {
        InetSocketAddress address = new InetSocketAddress(args[0], Integer.parseInt(args[1]));
        Controller controller = new Nvme().connect(new NvmfTransportId(address, new NvmeQualifiedName(args[2])));
        controller.getControllerConfiguration().setEnable(true);
        controller.syncConfiguration();
        controller.waitUntilReady();
        Namespace namespace = controller.getActiveNamespaces().get(0);
        IoQueuePair writer = controller.createIoQueuePair(32);
        IoQueuePair reader = controller.createIoQueuePair(32);
        NvmWriteCommand write = new NvmWriteCommand(writer);
        NvmReadCommand read = new NvmReadCommand(reader);

        Random random = new Random(1);
        for (int i = 0; i < WRITES; i++) {
            byte[] data = new byte[512 * BLOCKS[i % BLOCKS.length]];
            random.nextBytes(data);
            long block = random.nextInt(4096);
            run(write, namespace, block, ByteBuffer.allocateDirect(data.length).put(0, data));
            ByteBuffer back = ByteBuffer.allocateDirect(data.length);
            run(read, namespace, block, back);
            if (!back.clear().equals(ByteBuffer.wrap(data))) {
                throw new AssertionError("write " + i + " came back changed");
            }
        }
        controller.keepAlive();
        System.out.println(WRITES + " writes read back equal");
        System.exit(0);
    }

    private static void run(NvmIoCommand<?> command, Namespace namespace, long block, ByteBuffer data)
            throws Exception {
        KeyedNativeBuffer registered = command.getQueuePair().registerMemory(data);
        command.getCommandCapsule().setSglDescriptor(registered);
        NvmIoCommandSqe entry = command.getCommandCapsule().getSubmissionQueueEntry();
        entry.setNamespaceIdentifier(namespace.getIdentifier());
        entry.setStartingLba(block);
        entry.setNumberOfLogicalBlocks(data.capacity() / 512);
        var sent = command.newCommandFuture();
        var response = command.execute(command.newResponseFuture());
        sent.get();
        var status = response.get().getCompletionQueueEntry().getStatusCode();
        if (!status.equals(GenericStatusCode.getInstance().SUCCESS)) {
            throw new AssertionError("a command failed: " + status.getDescription());
        }
        registered.free();
    }
}
