import mmap
import os
import select
import socket
import subprocess
import tempfile
import time
import unittest


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())

    def test_entries_know_their_kinds(self):
        os.mkdir(f"{self.folder}/folder")
        os.symlink("folder", f"{self.folder}/link")
        os.symlink("missing", f"{self.folder}/broken")
        kinds = {entry.name: (entry.is_dir(), entry.is_symlink()) for entry in os.scandir(self.folder)}
        self.assertEqual(kinds, {"folder": (True, False), "link": (True, True), "broken": (False, True)})

    def test_an_undecodable_name_survives(self):
        os.mkdir(os.fsencode(self.folder) + b"/\xff")
        self.assertEqual(os.listdir(self.folder), ["\udcff"])
        os.rmdir(f"{self.folder}/\udcff")

    def test_times_keep_their_nanoseconds(self):
        os.utime(self.folder, ns=(1, 1_500_000_001))
        status = os.stat(self.folder)
        self.assertEqual((status.st_mtime_ns, status[8]), (1_500_000_001, 1))

    def test_errors_name_both_files(self):
        with self.assertRaises(FileNotFoundError) as caught:
            os.rename(f"{self.folder}/a", f"{self.folder}/b")
        self.assertEqual((caught.exception.filename[-1], caught.exception.filename2[-1]), ("a", "b"))

    def test_a_map_writes_through_and_outlives_its_views(self):
        with open(f"{self.folder}/file", "w+b", buffering=0) as file:
            file.write(b"abcdef")
            with mmap.mmap(file.fileno(), 0) as memory:
                memory[::2] = b"XYZ"
                with memoryview(memory):
                    self.assertRaises(BufferError, memory.close)
            self.assertEqual(os.pread(file.fileno(), 9, 0), b"XbYdZf")


class Processes(unittest.TestCase):
    def test_a_child_gets_its_folder_and_environment(self):
        self.assertEqual(subprocess.check_output("echo $A $PWD", shell=True, cwd="/", env={"A": "b"}), b"b /\n")

    def test_failures_to_start_name_their_cause(self):
        for arguments, folder, name in (["/missing"], None, "/missing"), (["true"], "/absent", "/absent"):
            with self.assertRaises(FileNotFoundError) as caught:
                subprocess.run(arguments, cwd=folder)
            self.assertEqual(caught.exception.filename, name)


class Sockets(unittest.TestCase):
    def test_a_pair_carries_bytes_and_times_out(self):
        left, right = map(self.enterContext, socket.socketpair())
        left.sendall(b"ping")
        self.assertEqual(select.select([left, right], [], [], 1), ([right], [], []))
        self.assertEqual(right.recv(16), b"ping")
        right.settimeout(0.01)
        self.assertRaises(TimeoutError, right.recv, 1)


class Times(unittest.TestCase):
    def test_formatting_keeps_other_text(self):
        self.assertEqual(time.strftime("%Y€\0%j", time.gmtime(86400)), "1970€\x00002")
        self.assertEqual(time.asctime(time.gmtime(0)), "Thu Jan  1 00:00:00 1970")


if __name__ == "__main__":
    unittest.main()
