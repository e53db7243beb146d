package io.softverbs.examples.nvme;

import io.softverbs.api.TransportType;
import io.softverbs.api.cm.ServiceAddress;
import java.net.Inet4Address;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.UUID;

/** What the target says about itself in Identify data and log pages. Comments give the fields' names in NVMe 1.3. */
final class DataPages {
    static final String DISCOVERY_NQN = "nqn.2014-08.org.nvmexpress.discovery";
    static final int MAX_NQN_BYTES = 223;
    static final int VERSION = 0x1_03_00;
    static final int IDENTIFY_BYTES = 4096;

    // What an Identify command can ask for.
    static final int NAMESPACE = 0;
    static final int CONTROLLER = 1;
    static final int NAMESPACE_LIST = 2;
    static final int NAMESPACE_DESCRIPTORS = 3;

    private static final int ERROR_LOG = 1;
    private static final int HEALTH_LOG = 2;
    private static final int FIRMWARE_LOG = 3;
    private static final int DISCOVERY_LOG = 0x70;
    private static final ByteBuffer EMPTY_LOG = ByteBuffer.allocate(512);

    final String nqn;

    private final BlockStore store;
    private final ByteBuffer discoveryLog = ByteBuffer.allocate(2048).order(ByteOrder.LITTLE_ENDIAN);

    DataPages(String nqn, BlockStore store, ServiceAddress address, TransportType transport) {
        this.nqn = nqn;
        this.store = store;
        discoveryLog.putLong(0, 1); // GENCTR
        discoveryLog.putLong(8, 1); // NUMREC
        ByteBuffer entry = discoveryLog.slice(1024, 1024).order(ByteOrder.LITTLE_ENDIAN);
        entry.put(0, (byte) 1); // TRTYPE: RDMA
        entry.put(1, (byte) (address.host() instanceof Inet4Address ? 1 : 2)); // ADRFAM
        entry.put(2, (byte) 2); // SUBTYPE: an NVM subsystem
        entry.putShort(4, (short) 1); // PORTID
        entry.putShort(6, (short) 0xFFFF); // CNTLID: given at Connect
        entry.putShort(8, (short) 32); // ASQSZ
        putPadded(entry, 32, 32, String.valueOf(address.port())); // TRSVCID
        entry.put(256, nqn.getBytes(StandardCharsets.UTF_8)); // SUBNQN
        putPadded(entry, 512, 256, address.host().getHostAddress()); // TRADDR
        entry.put(768, (byte) 1); // RDMA_QPTYPE: reliable connected
        entry.put(769, (byte) (transport == TransportType.IWARP ? 5 : 1)); // RDMA_PRTYPE: iWARP, or not specified
        entry.put(770, (byte) 1); // RDMA_CMS: the connection manager over IP
    }

    void writeController(ByteBuffer page, int controllerId, boolean discovery) {
        putPadded(page, 4, 20, HexFormat.of().toHexDigits(nqn.hashCode())); // SN
        putPadded(page, 24, 40, "softverbs nvme-target"); // MN
        putPadded(page, 64, 8, "1"); // FR
        page.put(76, (byte) 2); // CMIC: there may be several controllers
        page.put(77, (byte) Integer.numberOfTrailingZeros(Transfer.MAX_DATA_BYTES / 4096)); // MDTS
        page.putShort(78, (short) controllerId); // CNTLID
        page.putInt(80, VERSION); // VER
        page.put(111, (byte) (discovery ? 2 : 1)); // CNTRLTYPE, from NVMe 1.4
        page.put(260, (byte) 3); // FRMW: one slot, which is read-only
        page.put(261, (byte) 4); // LPA: log pages can be read from an offset
        page.putShort(320, (short) (NvmeTarget.TICK.toMillis() / 100)); // KAS
        page.put(512, (byte) 0x66); // SQES: 64 bytes
        page.put(513, (byte) 0x44); // CQES: 16 bytes
        page.putShort(514, (short) QueueRequest.MAX_DEPTH); // MAXCMD
        page.putInt(516, discovery ? 0 : 1); // NN
        page.put(525, (byte) 1); // VWC: writes need a flush
        page.putInt(536, 1 << 20 | 1 << 2 | 1); // SGLS: in the capsule, and keyed
        page.put(768, (discovery ? DISCOVERY_NQN : nqn).getBytes(StandardCharsets.UTF_8)); // SUBNQN
        page.putInt(1792, Capsule.MAX_BYTES / 16); // IOCCSZ
        page.putInt(1796, Transfer.RESPONSE_BYTES / 16); // IORCSZ
        page.put(1803, (byte) 1); // MSDBD: one SGL descriptor
    }

    void writeNamespace(ByteBuffer page) {
        page.putLong(0, store.blocks()); // NSZE
        page.putLong(8, store.blocks()); // NCAP
        page.putLong(16, store.blocks()); // NUSE
        page.put(30, (byte) 1); // NMIC: shared between controllers
        page.put(130, (byte) Integer.numberOfTrailingZeros(BlockStore.BLOCK_BYTES)); // LBADS of the one format
    }

    void writeNamespaceDescriptors(ByteBuffer page) {
        UUID uuid = store.identity();
        page.put(0, (byte) 3); // NIDT: a UUID
        page.put(1, (byte) 16); // NIDL
        page.slice(4, 16).putLong(uuid.getMostSignificantBits()).putLong(uuid.getLeastSignificantBits());
    }

    /** Returns a whole log page. Those that every I/O controller must have are empty. */
    ByteBuffer logPage(int id, boolean discovery) throws CommandRefusal {
        boolean exists = discovery ? id == DISCOVERY_LOG : id == ERROR_LOG || id == HEALTH_LOG || id == FIRMWARE_LOG;
        CommandRefusal.require(exists, Status.INVALID_LOG_PAGE);
        return discovery ? discoveryLog : EMPTY_LOG;
    }

    private static void putPadded(ByteBuffer page, int offset, int length, String text) {
        page.put(offset, (text + " ".repeat(length)).getBytes(StandardCharsets.US_ASCII), 0, length);
    }
}
