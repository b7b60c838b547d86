"""asyncio's futures, tasks and event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator

from . import cases

LOOP = asyncio.new_event_loop()


async def nothing() -> int:
    return 1


async def await_coroutines(n: int) -> None:
    for _ in range(n):
        await nothing()


async def iterate(n: int) -> list[int]:
    async def numbers() -> AsyncIterator[int]:
        for number in range(n):
            yield number

    return [number async for number in numbers()]


async def yield_often(n: int) -> None:
    for _ in range(n):
        await asyncio.sleep(0)


async def await_futures(n: int) -> None:
    for number in range(n):
        future = LOOP.create_future()
        LOOP.call_soon(future.set_result, number)
        await future


async def gather_tasks(n: int) -> None:
    await asyncio.gather(*(nothing() for _ in range(n)))


async def start_eagerly(n: int) -> None:
    for _ in range(n):
        await asyncio.Task(nothing(), loop=LOOP, eager_start=True)


async def cancel_sleepers(n: int) -> None:
    tasks = [asyncio.create_task(asyncio.sleep(60)) for _ in range(n)]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def pass_through_queue(n: int) -> None:
    queue: asyncio.Queue[int] = asyncio.Queue(10)

    async def produce() -> None:
        for number in range(n):
            await queue.put(number)

    async with asyncio.TaskGroup() as group:
        group.create_task(produce())
        for _ in range(n):
            await queue.get()


async def exchange_lines(n: int) -> None:
    near, far = socket.socketpair()
    (_, writer), (reader, other) = await asyncio.open_connection(sock=near), await asyncio.open_connection(sock=far)
    for _ in range(n):
        writer.write(b"a line\n")
        await reader.readline()
    writer.close()
    other.close()


@cases(n=(1, 100, 1000))
def event_loop(n: int) -> None:
    run = LOOP.run_until_complete
    run(await_coroutines(n))
    run(iterate(n))
    run(yield_often(n))
    run(await_futures(n))
    run(gather_tasks(n))
    run(start_eagerly(n))
    run(cancel_sleepers(n))
    run(pass_through_queue(n))
    run(exchange_lines(n))
