import multiprocessing
import os
import queue
import subprocess
import time
import unittest
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from unittest import mock

PATIENCE = 60


def retiring_pool(tasks_per_child):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=tasks_per_child)


class Pools(unittest.TestCase):
    def test_a_retired_worker_is_replaced_after_a_shutdown_that_does_not_wait(self):
        pool = retiring_pool(2)
        futures = [pool.submit(abs, -number) for number in range(3)]
        pool.shutdown(wait=False)
        self.assertEqual([future.result(PATIENCE) for future in futures], [0, 1, 2])

    def test_a_collected_pool_fails_what_it_cannot_run(self):
        pool = retiring_pool(1)
        first, second = pool.submit(time.sleep, 0.05), pool.submit(abs, 2)
        del pool
        self.assertIsNone(first.result(PATIENCE))
        self.assertIsInstance(second.exception(PATIENCE), BrokenProcessPool)

    def test_a_worker_that_cannot_be_replaced_breaks_the_pool(self):
        with retiring_pool(1) as pool:
            futures = [pool.submit(time.sleep, 0.05) for _ in range(2)]
            with mock.patch("multiprocessing.context.SpawnProcess.start", side_effect=OSError):
                self.assertIsInstance(futures[1].exception(PATIENCE), BrokenProcessPool)

    def test_each_future_of_a_broken_pool_has_its_own_exception(self):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            futures = [pool.submit(time.sleep, 0.05), pool.submit(os._exit, 1), pool.submit(abs, 1)]
            self.assertIsNot(futures[1].exception(PATIENCE), futures[2].exception(PATIENCE))


class Others(unittest.TestCase):
    def test_a_get_that_does_not_block_ignores_its_timeout(self):
        for timeout in -1, 1:
            self.assertRaises(queue.Empty, queue._PySimpleQueue().get, False, timeout)

    def test_a_return_code_of_any_type_can_be_shown(self):
        self.assertEqual(str(subprocess.CalledProcessError("?", "ls")), "Command 'ls' returned non-zero exit status ?.")


if __name__ == "__main__":
    unittest.main()
