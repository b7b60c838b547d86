import io
import itertools
import mmap
import multiprocessing
import os
import pickle
import resource
import stat
import syslog
import tempfile
import threading
import time
import unittest
import uuid
import warnings
from multiprocessing import shared_memory


def reference_normpath(path):
    slashes = len(path) - len(path.lstrip("/"))
    root, kept = "/" * (slashes if slashes < 3 else 1), []
    for part in path.split("/"):
        if part == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif part not in ("", ".") and not (part == ".." and root):
            kept.append(part)
    return root + "/".join(kept) or "."


class Tagged(io.RawIOBase):
    pass


class Files(unittest.TestCase):
    def test_normpath(self):
        for parts in itertools.product(["", ".", "..", "a", "é\udc80"], repeat=5):
            path = "/".join(parts)
            self.assertEqual(os.path.normpath(path), reference_normpath(path))
        self.assertEqual(os.path.normpath(b"//a/../b/"), b"//b")
        self.assertEqual(os.path.splitroot("///é"), ("", "/", "//é"))

    def test_modes(self):
        self.assertEqual(stat.filemode(stat.S_IFDIR | 0o7654), "drwSr-sr-T")
        self.assertRaises(OverflowError, stat.S_ISDIR, -1)

    def test_transfers(self):
        with tempfile.TemporaryFile() as file:
            os.pwritev(file.fileno(), [b"ab", b"cde"], 1)
            parts = [bytearray(2), bytearray(9)]
            self.assertEqual(os.preadv(file.fileno(), parts, 1), 5)
            self.assertEqual((parts[0], os.pread(file.fileno(), 1 << 20, 3)), (b"ab", b"cde"))

    def test_a_huge_read_of_a_small_file_touches_little_memory(self):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        with open(__file__, "rb") as file:
            for read in file.raw.read, file.read1, file.read:
                file.raw.seek(0)
                self.assertTrue(read(1 << 29).startswith(b"import"))
        self.assertLess(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before, 10_000)

    def test_options_that_need_a_path(self):
        self.assertRaises(ValueError, os.stat, 0, dir_fd=0)
        self.assertRaisesRegex(TypeError, "should be integer or None", os.stat, ".", dir_fd="0")

    def test_event_counter(self):
        counter = os.eventfd(2)
        self.addCleanup(os.close, counter)
        os.eventfd_write(counter, 40)
        self.assertEqual(os.eventfd_read(counter), 42)

    def test_only_a_private_anonymous_map_grows(self):
        with mmap.mmap(-1, 10, mmap.MAP_PRIVATE) as private, mmap.mmap(-1, 10) as shared:
            private.resize(100_000)
            self.assertEqual(private[-1], 0)
            self.assertRaises(ValueError, shared.resize, 100_000)

    def test_a_stream_of_a_subclass_pickles_in_old_protocols(self):
        stream = Tagged()
        stream.tag = 7
        self.assertEqual(pickle.loads(pickle.dumps(stream, 0)).tag, 7)


class Processes(unittest.TestCase):
    def test_spawn(self):
        reading, writing = os.pipe()
        actions = [(os.POSIX_SPAWN_DUP2, writing, 1)]
        child = os.posix_spawn("/bin/sh", ["sh", "-c", "echo $WORD; exit 3"], {"WORD": "hello"}, file_actions=actions)
        os.close(writing)
        with open(reading) as output:
            self.assertEqual(output.read(), "hello\n")
        self.assertEqual(os.waitid(os.P_PID, child, os.WEXITED).si_status, 3)

    def test_fork_while_other_threads_run(self):
        stop, file = threading.Event(), self.enterContext(open(os.devnull, "w"))

        def churn():
            while not stop.is_set():
                print([{number: str(number)} for number in range(20)], file=file, flush=True)
                time.sleep(0)

        threads = [threading.Thread(target=churn) for _ in range(3)]
        for thread in threads:
            thread.start()
            self.addCleanup(thread.join)
        self.addCleanup(stop.set)
        for _ in range(10):
            with warnings.catch_warnings(action="ignore"):
                child = os.fork()
            if child == 0:
                results = []
                try:
                    thread = threading.Thread(target=lambda results=results: results.append(threading.active_count()))
                    thread.start()
                    thread.join()
                finally:
                    os._exit(sum(results))
            self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 2)

    def test_semaphores(self):
        context = multiprocessing.get_context("fork")
        semaphore, lock = context.BoundedSemaphore(1), context.RLock()
        self.assertEqual([semaphore.acquire(timeout=0.01) for _ in range(2)], [True, False])
        semaphore.release()
        self.assertRaises(ValueError, semaphore.release)
        with lock, lock:
            pass
        self.assertRaises(AssertionError, lock.release)

    def test_shared_memory(self):
        first = shared_memory.SharedMemory(create=True, size=8, track=False)
        second = shared_memory.SharedMemory(first.name, track=False)
        first.unlink()
        first.buf[3] = 9
        self.assertEqual(second.buf[3], 9)
        first.close()
        second.close()

    def test_time_based_uuids(self):
        made = [uuid.uuid1() for _ in range(200)]
        self.assertEqual((len(set(made)), made[0].version, made[0].variant), (200, 1, uuid.RFC_4122))
        self.assertAlmostEqual((made[0].time - 0x01B21DD213814000) / 1e7, time.time(), delta=600)

    def test_log_masks(self):
        old = syslog.setlogmask(syslog.LOG_UPTO(syslog.LOG_ERR))
        self.assertEqual((syslog.setlogmask(old), syslog.LOG_MASK(syslog.LOG_ERR)), (15, 8))


if __name__ == "__main__":
    unittest.main()
