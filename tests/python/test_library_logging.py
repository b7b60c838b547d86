import logging
import logging.config
import logging.handlers
import shutil
import tempfile
import threading
import unittest
from unittest import mock


class Handlers(unittest.TestCase):
    def test_a_handler_that_removes_itself_hides_nothing_from_the_next(self):
        logger, first, second = logging.Logger("test"), mock.Mock(level=0), mock.Mock(level=0)
        first.handle.side_effect = lambda record: logger.removeHandler(first)
        logger.addHandler(first)
        logger.addHandler(second)
        logger.error("message")
        self.assertEqual((second.handle.call_count, logger.handlers), (1, [second]))

    def test_a_file_that_cannot_be_opened_goes_to_handle_error(self):
        folder = tempfile.mkdtemp()
        delayed = logging.FileHandler(f"{folder}/delayed", delay=True)
        watched = logging.handlers.WatchedFileHandler(f"{folder}/watched")
        shutil.rmtree(folder)
        for handler in delayed, watched:
            self.addCleanup(handler.close)
            with mock.patch.object(handler, "handleError") as handle_error:
                handler.handle(logging.makeLogRecord({}))
            handle_error.assert_called_once()

    def test_a_listener_that_cannot_start_does_not_keep_its_caller_waiting(self):
        listener = logging.config.listen(-1)
        with mock.patch.object(threading, "excepthook") as hook:
            listener.start()
            listener.join()
        self.assertTrue(listener.ready.is_set())
        self.assertIs(hook.call_args.args[0].exc_type, OverflowError)


if __name__ == "__main__":
    unittest.main()
