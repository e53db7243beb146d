package io.softverbs.ibverbs;

import io.softverbs.api.Capability;
import io.softverbs.api.MemoryWindow;
import io.softverbs.ibverbs.abi.Downcalls;
import io.softverbs.ibverbs.abi.VerbsHeader.Context;
import io.softverbs.ibverbs.abi.VerbsHeader.Mw;

/** A memory window. */
final class IbvWindow extends IbvObject implements MemoryWindow {
    final IbvDomain domain;
    private final Type type;
    private int key;
    private int postedBinds;
    private int undoneBinds;

    private IbvWindow(IbvDomain domain, long pointer, Type type) {
        super(domain.device, pointer);
        this.domain = domain;
        this.type = type;
        key = Mw.RKEY.getInt(pointer);
    }

    static IbvWindow create(IbvDomain domain, Type type) {
        IbvDevice device = domain.device;
        device.require(Capability.MEMORY_WINDOWS, "a memory window");
        long pointer = SystemErrors.created(
                device.context.call(Context.ALLOC_MW, domain.pointer, type.value()),
                device + " cannot create a window of " + type);
        return device.objects.add(new IbvWindow(domain, pointer, type), domain);
    }

    @Override
    public Type type() {
        return type;
    }

    @Override
    public synchronized int remoteKey() {
        return key;
    }

    /** Takes the key of a bind that has been posted, and returns what {@link #undo} needs: its count and the old key. */
    synchronized long onBindPosted(int newKey) {
        long undo = (long) ++postedBinds << Integer.SIZE | Integer.toUnsignedLong(key);
        key = newKey;
        return undo;
    }

    /** Goes back to the key before a bind that failed. The binds that are flushed behind it change nothing more. */
    synchronized void undo(long undo) {
        if ((int) (undo >> Integer.SIZE) - undoneBinds > 0) {
            key = (int) undo;
            undoneBinds = postedBinds;
        }
    }

    @Override
    int destroy() {
        device.awaitPosts();
        return Downcalls.status(device.context.call(Context.DEALLOC_MW, pointer));
    }

    @Override
    public String toString() {
        return "the window with rkey " + hex(remoteKey());
    }
}
