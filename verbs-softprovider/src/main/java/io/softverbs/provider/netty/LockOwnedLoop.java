package io.softverbs.provider.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.AbstractEventExecutor;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An event loop with no thread: it belongs to whoever holds the engine's lock. Netty's own loops keep one owner for
 * life, and handing a packet to that owner costs several times the packet's way through the kernel.
 *
 * <p>Only the background thread uses it without that lock, to sleep in the selector. So the selector has a lock of its
 * own, and a thread that needs the selector wakes the sleeper.
 */
final class LockOwnedLoop extends AbstractEventExecutor implements IoEventLoop {
    private static final long LONGEST_WAIT_NANOS = TimeUnit.HOURS.toNanos(1);

    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private final Promise<Boolean> termination = newPromise();
    private final Wait wait = new Wait();
    private final IoHandler handler;
    private final ReentrantLock selector = new ReentrantLock();
    private boolean sleeping;
    private UnaryOperator<IoHandle> interceptor = UnaryOperator.identity();

    /** The thread inside {@link #wakeup}, which Netty must take for a stranger. Threads compare it to themselves. */
    private @Nullable Thread waker;

    private volatile boolean woken;

    /** The handle that {@link #suspend} has taken out of the selector. Guarded by the selector's lock. */
    private @Nullable Suspendable suspended;

    /** A handle that can leave the selector and come back. The caller holds the selector's lock. */
    interface Suspendable {

        void leaveSelector();

        /** It does nothing if the handle has closed. */
        void rejoinSelector();
    }

    LockOwnedLoop(IoHandlerFactory factory) {
        handler = factory.newHandler(this);
        handler.initialize();
    }

    /** Tells each ready handle so, unless the background thread is in the selector, which then wakes for them. */
    void selectNow() {
        if (selector.tryLock()) {
            try {
                wait.blocking = false;
                handler.run(wait);
            } finally {
                selector.unlock();
            }
            runTasks();
        }
    }

    /** Waits until a handle is ready, {@link #wakeup} is called or the time passes. It needs no other lock. */
    void sleep(long timeoutNanos) {
        selector.lock();
        try {
            if (!termination.isDone()) {
                resume();
                sleeping = true;
                wait.blocking = true;
                wait.deadline = System.nanoTime() + Math.min(timeoutNanos, LONGEST_WAIT_NANOS);
                handler.run(wait);
            }
        } finally {
            woken = false;
            sleeping = false;
            selector.unlock();
        }
    }

    /**
     * Stops watching a handle until the next {@link #sleep}, unless the selector is in use. The caller must read the handle
     * meanwhile without being told to.
     */
    void suspend(Suspendable handle) {
        if (selector.tryLock()) {
            try {
                if (!handle.equals(suspended)) {
                    resume();
                    suspended = handle;
                    handle.leaveSelector();
                }
            } finally {
                selector.unlock();
            }
        }
    }

    private void resume() {
        if (suspended != null) {
            suspended.rejoinSelector();
            suspended = null;
        }
    }

    /** Tells a handle whether its event came to {@link #sleep}. It must then do nothing, and will be told again. */
    boolean isSleeping() {
        return sleeping;
    }

    /** Takes the selector, in order to change what it watches. */
    void lockSelector() {
        if (!selector.tryLock()) {
            wakeup();
            selector.lock();
        }
    }

    void unlockSelector() {
        selector.unlock();
    }

    /** Ends the present wait, or else the next. The monitor keeps it from writing to a descriptor that is being closed. */
    synchronized void wakeup() {
        if (!termination.isDone()) {
            woken = true;
            waker = Thread.currentThread();
            try {
                handler.wakeup();
            } finally {
                waker = null;
            }
        }
    }

    /** Runs what channels put off until after their operations. */
    void runTasks() {
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            safeExecute(task);
        }
    }

    /** Finishes a channel's operation, which on this loop never has to wait, and throws its failure. */
    void complete(Future<?> operation) throws IOException {
        runTasks();
        if (!operation.isSuccess()) {
            throw operation.cause() instanceof IOException e ? e : new IOException(operation.cause());
        }
    }

    /** Registers a channel, with a handle made from the channel's own in its place. */
    void register(Channel channel, UnaryOperator<IoHandle> replacement) throws IOException {
        interceptor = replacement;
        try {
            complete(register(channel));
        } finally {
            interceptor = UnaryOperator.identity();
        }
    }

    @Override
    public Future<IoRegistration> register(IoHandle handle) {
        lockSelector();
        try {
            return newSucceededFuture(handler.register(interceptor.apply(handle)));
        } catch (Exception e) {
            return newFailedFuture(e);
        } finally {
            unlockSelector();
        }
    }

    @Override
    @SuppressWarnings("deprecation") // Netty has no other way yet to register a channel
    public ChannelFuture register(Channel channel) {
        return register(channel, new DefaultChannelPromise(channel, this));
    }

    @Override
    @SuppressWarnings("deprecation") // the interface demands it
    public ChannelFuture register(Channel channel, ChannelPromise promise) {
        channel.unsafe().register(this, promise);
        return promise;
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> type) {
        return handler.isCompatible(type);
    }

    @Override
    public boolean isIoType(Class<? extends IoHandler> type) {
        return type.isInstance(handler);
    }

    @Override
    public boolean inEventLoop(Thread thread) {
        return !thread.equals(waker);
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public EventLoopGroup parent() {
        return this;
    }

    @Override
    public IoEventLoop next() {
        return this;
    }

    /** Closes every handle that is still registered, and the selector. */
    void close() {
        lockSelector();
        try {
            synchronized (this) {
                if (termination.trySuccess(true)) {
                    handler.prepareToDestroy();
                    runTasks();
                    handler.destroy();
                }
            }
        } finally {
            unlockSelector();
        }
    }

    @Override
    @SuppressWarnings("deprecation") // the interface demands it
    public void shutdown() {
        close();
    }

    @Override
    public Future<?> shutdownGracefully(long quietPeriod, long timeout, TimeUnit unit) {
        close();
        return termination;
    }

    @Override
    public Future<?> terminationFuture() {
        return termination;
    }

    @Override
    public boolean isShuttingDown() {
        return termination.isDone();
    }

    @Override
    public boolean isShutdown() {
        return termination.isDone();
    }

    @Override
    public boolean isTerminated() {
        return termination.isDone();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
        return termination.isDone();
    }

    private final class Wait implements IoHandlerContext {
        boolean blocking;
        long deadline;

        @Override
        public boolean canBlock() {
            // Netty's NIO handler forgets a wake-up only in a selection that may block, even for no time. Until then it
            // repeats the wake-up after each selection, which costs two more system calls.
            return blocking ? !woken : handler instanceof NioIoHandler;
        }

        @Override
        public long delayNanos(long now) {
            return blocking ? Math.max(0, deadline - now) : 0;
        }

        @Override
        public long deadlineNanos() {
            return deadline;
        }
    }
}
