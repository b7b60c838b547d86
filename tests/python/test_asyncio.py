"""The native futures and tasks."""

import asyncio
import contextvars
import gc
import os
import threading
import unittest
import weakref


async def fail():
    await asyncio.sleep(0)
    raise KeyError("lost")


class FutureTests(unittest.IsolatedAsyncioTestCase):
    async def test_is_native(self):
        self.assertEqual((asyncio.Future.__module__, asyncio.Task.__module__), ("_asyncio", "_asyncio"))

    async def test_any_result_survives_await(self):
        for result in (None, 0, (), (1, 2), StopIteration(3), KeyError()):
            future = asyncio.Future()
            asyncio.get_running_loop().call_soon(future.set_result, result)
            self.assertIs(await future, result)

    async def test_callbacks_keep_their_order_across_removal(self):
        future, calls = asyncio.Future(), []
        first, second, third = (lambda _, number=number: calls.append(number) for number in range(3))
        for callback in (first, second, first):
            future.add_done_callback(callback)
        self.assertEqual(future.remove_done_callback(first), 2)
        future.add_done_callback(third)
        future.set_result(None)
        await asyncio.sleep(0)
        self.assertEqual(calls, [1, 2])

    async def test_states(self):
        future = asyncio.Future()
        self.assertRaises(asyncio.InvalidStateError, future.result)
        future.set_exception(StopIteration)
        self.assertIsInstance(future.exception(), RuntimeError)
        self.assertRaises(asyncio.InvalidStateError, future.set_result, 1)
        self.assertFalse(future.cancel())

    async def test_many_waiters(self):
        future = asyncio.Future()

        async def wait():
            return await future

        tasks = [asyncio.create_task(wait()) for _ in range(50)]
        await asyncio.sleep(0)
        self.assertEqual(future._asyncio_awaited_by, frozenset(tasks))
        future.set_result(2)
        self.assertEqual(sum(await asyncio.gather(*tasks)), 100)
        self.assertFalse(future._asyncio_awaited_by)


class TaskTests(unittest.IsolatedAsyncioTestCase):
    async def test_cancellation_reaches_the_innermost_future(self):
        inner = asyncio.create_task(asyncio.sleep(60))
        outer = asyncio.create_task(asyncio.wait_for(inner, None))
        await asyncio.sleep(0)
        outer.cancel("enough")
        with self.assertRaisesRegex(asyncio.CancelledError, "enough"):
            await outer
        self.assertTrue(inner.cancelled())

    async def test_eager_start_has_its_own_context(self):
        variable, parent = contextvars.ContextVar("variable", default=1), asyncio.current_task()

        async def child():
            variable.set(2)
            return asyncio.current_task(), len(asyncio.all_tasks())

        task = asyncio.Task(child(), loop=parent.get_loop(), eager_start=True)
        self.assertEqual(task.result(), (task, 2))
        self.assertEqual((variable.get(), task.get_context()[variable]), (1, 2))
        self.assertIs(asyncio.current_task(), parent)

    async def test_overlooked_tasks_are_reported_and_freed(self):
        async def wait_for_ever():
            await asyncio.Future()

        messages = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: messages.append(context["message"]))
        references = [weakref.ref(asyncio.create_task(work())) for work in (fail, wait_for_ever)]
        for _ in range(3):
            await asyncio.sleep(0)
        gc.collect()
        self.assertEqual([reference() for reference in references], [None, None])
        self.assertCountEqual(messages, ["Task exception was never retrieved", "Task was destroyed but it is pending!"])
        self.assertEqual(asyncio.all_tasks(), {asyncio.current_task()})

    async def test_running_coroutine_refers_to_its_variables(self):
        held = []
        [referrer] = gc.get_referrers(held)
        self.assertEqual(referrer.__name__, "test_running_coroutine_refers_to_its_variables")

    async def test_forked_child_has_no_task(self):
        loop = asyncio.get_running_loop()
        if (child := os.fork()) == 0:
            asyncio._set_running_loop(loop)
            os._exit(asyncio.current_task() is not None)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    async def test_bad_yield(self):
        class Odd:
            def __await__(self):
                yield 7

        with self.assertRaisesRegex(RuntimeError, "Task got bad yield: 7"):
            await Odd()

    async def test_another_thread_sees_the_current_task(self):
        seen, loop = [], asyncio.get_running_loop()
        thread = threading.Thread(target=lambda: seen.extend([asyncio.current_task(loop), asyncio._get_running_loop()]))
        thread.start()
        thread.join()
        self.assertEqual(seen, [asyncio.current_task(), None])


if __name__ == "__main__":
    unittest.main()
