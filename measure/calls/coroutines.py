"""asyncio's futures, tasks and event loop."""

import asyncio
import socket
from collections.abc import Callable, Coroutine

LOOP = asyncio.new_event_loop()


def running(work: Callable[[], Coroutine[object, object, object]]) -> Callable[[], object]:
    return lambda: LOOP.run_until_complete(work())


async def nothing() -> int:
    return 1


async def yield_often() -> None:
    for _ in range(1000):
        await asyncio.sleep(0)


async def await_futures() -> None:
    for number in range(1000):
        future = LOOP.create_future()
        LOOP.call_soon(future.set_result, number)
        await future


async def gather_tasks() -> None:
    await asyncio.gather(*(nothing() for _ in range(1000)))


async def start_eagerly() -> None:
    for _ in range(1000):
        await asyncio.Task(nothing(), loop=LOOP, eager_start=True)


async def cancel_sleepers() -> None:
    tasks = [asyncio.create_task(asyncio.sleep(60)) for _ in range(1000)]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def pass_through_queue() -> None:
    queue: asyncio.Queue[int] = asyncio.Queue(10)

    async def produce() -> None:
        for number in range(1000):
            await queue.put(number)

    async with asyncio.TaskGroup() as group:
        group.create_task(produce())
        for _ in range(1000):
            await queue.get()


async def exchange_lines() -> None:
    near, far = socket.socketpair()
    (_, writer), (reader, other) = await asyncio.open_connection(sock=near), await asyncio.open_connection(sock=far)
    for _ in range(1000):
        writer.write(b"a line\n")
        await reader.readline()
    writer.close()
    other.close()


CALLS: dict[str, Callable[[], object]] = {
    "asyncio run 1 task": running(nothing),
    "asyncio sleep(0) 1000 times": running(yield_often),
    "asyncio await 1000 futures": running(await_futures),
    "asyncio gather 1000 tasks": running(gather_tasks),
    "asyncio 1000 eager tasks": running(start_eagerly),
    "asyncio cancel 1000 sleepers": running(cancel_sleepers),
    "asyncio queue 1000 items": running(pass_through_queue),
    "asyncio stream 1000 lines": running(exchange_lines),
}
