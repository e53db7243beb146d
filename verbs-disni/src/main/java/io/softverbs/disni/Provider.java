package io.softverbs.disni;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaProvider;
import com.ibm.disni.verbs.RdmaVerbs;

/** What DiSNI takes for its provider. */
final class Provider extends RdmaProvider {
    // That of the native library that DiSNI 2.1 goes with.
    private static final int VERSION = 32;

    final DeviceChoice devices = new DeviceChoice();

    private final RdmaCm manager = new ManagerAdapter(devices);
    private final RdmaVerbs verbs = new VerbsAdapter();

    @Override
    public RdmaCm openCm() {
        return manager;
    }

    @Override
    public RdmaVerbs openVerbs() {
        return verbs;
    }

    @Override
    public int getVersion() {
        return VERSION;
    }
}
