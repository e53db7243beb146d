package io.softverbs.examples.nvme;

import java.io.EOFException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.UUID;

/** Blocks in a file, which is locked against a second target. Bytes after the last whole block are left alone. */
final class FileStore implements BlockStore {
    private final Path path;
    private final FileChannel file;
    private final long blocks;

    private FileStore(Path path, FileChannel file) throws IOException {
        this.path = path.toRealPath();
        this.file = file;
        blocks = file.size() / BLOCK_BYTES;
    }

    /** Opens a file, which it first creates or extends if it has fewer than {@code leastBytes}. */
    static FileStore open(Path path, long leastBytes) throws IOException {
        RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw");
        try {
            if (!tryLock(file.getChannel())) {
                throw new IOException("it is locked, perhaps by another target");
            }
            if (file.length() < leastBytes) {
                file.setLength(leastBytes);
            }
            return new FileStore(path, file.getChannel());
        } catch (IOException e) {
            file.close();
            throw new IOException("cannot serve " + path + ": " + e.getMessage(), e);
        }
    }

    private static boolean tryLock(FileChannel file) throws IOException {
        try {
            return file.tryLock() != null;
        } catch (OverlappingFileLockException heldByThisProcess) {
            return false;
        }
    }

    @Override
    public long blocks() {
        return blocks;
    }

    @Override
    public UUID identity() {
        return UUID.nameUUIDFromBytes(path.toString().getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public void read(long position, ByteBuffer target) throws IOException {
        file.position(position);
        while (target.hasRemaining()) {
            if (file.read(target) < 0) {
                throw new EOFException("another program has shortened it");
            }
        }
    }

    @Override
    public void write(long position, ByteBuffer source) throws IOException {
        file.position(position);
        while (source.hasRemaining()) {
            file.write(source);
        }
    }

    @Override
    public void flush() throws IOException {
        file.force(false);
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
