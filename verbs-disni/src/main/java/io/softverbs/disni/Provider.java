package io.softverbs.disni;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaProvider;
import com.ibm.disni.verbs.RdmaVerbs;

/** The provider that DiSNI uses in place of its native one. */
final class Provider extends RdmaProvider {
    // The version that DiSNI 2.1 expects of its native library.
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
