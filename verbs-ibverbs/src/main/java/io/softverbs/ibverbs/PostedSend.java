package io.softverbs.ibverbs;

import io.softverbs.api.Opcode;
import io.softverbs.api.rules.Opcodes;
import io.softverbs.ibverbs.abi.VerbsHeader;
import io.softverbs.ibverbs.abi.VerbsHeader.MwBindInfo;
import io.softverbs.ibverbs.abi.VerbsHeader.SendWr;
import org.jspecify.annotations.Nullable;

/** The {@code ibv_send_wr} that lies in a slot, read back for a person. */
record PostedSend(IbvQueuePair queuePair, long at) {
    // The constants that libibverbs has come first, in the order of their values.
    private static final Opcode[] OPCODES = Opcode.values();

    static Opcode opcodeOf(long at) {
        return OPCODES[SendWr.OPCODE.getInt(at)];
    }

    Opcode opcode() {
        return opcodeOf(at);
    }

    /** Returns what is wrong with its entries, or null. */
    @Nullable
    String findFault() {
        boolean inline = (SendWr.SEND_FLAGS.get(at) & VerbsHeader.IBV_SEND_INLINE) != 0;
        return inline ? null : entries().findFault(Opcodes.fetchesData(opcode()));
    }

    PostedEntries entries() {
        return new PostedEntries(queuePair.protectionDomain(), SendWr.SG_LIST.get(at), SendWr.NUM_SGE.getInt(at));
    }

    long remoteAddress() {
        return (Opcodes.isAtomic(opcode()) ? SendWr.ATOMIC_ADDR : SendWr.REMOTE_ADDR).get(at);
    }

    @Override
    public String toString() {
        Opcode opcode = opcode();
        if (opcode == Opcode.LOCAL_INVALIDATE) {
            return opcode + " of rkey " + IbvObject.hex(SendWr.INVALIDATE_RKEY.getInt(at));
        }
        if (opcode == Opcode.BIND_WINDOW) {
            long info = SendWr.BIND_INFO.in(at);
            return opcode + " to " + MwBindInfo.LENGTH.get(info) + " bytes at "
                    + IbvObject.hex(MwBindInfo.ADDR.get(info));
        }
        String message = opcode + " of " + entries().length() + " bytes";
        if (Opcodes.fetchesData(opcode) || Opcodes.isWrite(opcode)) {
            int key = (Opcodes.isAtomic(opcode) ? SendWr.ATOMIC_RKEY : SendWr.RKEY).getInt(at);
            return message + " at " + IbvObject.hex(remoteAddress()) + " with rkey " + IbvObject.hex(key);
        }
        return message;
    }
}
