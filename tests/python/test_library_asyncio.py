"""The changes in crates/stdlib/fixes/asyncio.toml."""

import asyncio
import os
import pathlib
import socket
import ssl
import unittest
from unittest import mock

IDENTITY = pathlib.Path(__file__).parent.parent / "data" / "localhost.pem"
PATIENCE = 20


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


class LoopCase(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.loop, self.complaints = asyncio.get_running_loop(), []
        self.loop.set_debug(False)
        self.loop.set_exception_handler(lambda _, context: self.complaints.append(context["message"]))


class TransportTests(LoopCase):
    def pair(self):
        return [self.enterContext(end) for end in socket.socketpair()]

    async def test_failed_protocol_closes_the_socket(self):
        near, _ = self.pair()
        with self.assertRaises(ZeroDivisionError):
            await self.loop.create_connection(lambda: 1 / 0, sock=near)
        self.assertEqual(near.fileno(), -1)

    async def test_empty_chunks(self):
        near, far = self.pair()
        _, writer = await asyncio.open_connection(sock=near)
        writer.writelines([b"x", b""])
        writer.close()
        await asyncio.wait_for(writer.wait_closed(), PATIENCE)
        self.assertEqual(far.recv(9), b"x")

    async def test_closing_in_resume_writing(self):
        near, far = self.pair()
        far.setblocking(False)
        transport, protocol = await self.loop.create_connection(mock.Mock, sock=near)
        protocol.resume_writing = transport.close
        transport.set_write_buffer_limits(0)
        transport.write(bytes(1 << 20))
        while await self.loop.sock_recv(far, 1 << 20):
            pass
        await settle()
        self.assertEqual((protocol.connection_lost.call_count, self.complaints), (1, []))

    async def test_cancelled_accept_leaves_the_client_waiting(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.setblocking(False)
        accepting = asyncio.create_task(self.loop.sock_accept(listener))
        await settle()
        client = self.enterContext(socket.create_connection(listener.getsockname()))
        self.loop.call_soon(accepting.cancel)
        await settle()
        connection, address = await asyncio.wait_for(self.loop.sock_accept(listener), PATIENCE)
        connection.close()
        self.assertEqual((address, self.complaints), (client.getsockname(), []))


class ServerTests(LoopCase):
    async def serve(self, callback):
        server = await asyncio.start_server(callback, "127.0.0.1", 0)
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        self.addCleanup(server.close)
        self.addCleanup(lambda: writer.transport.abort())
        return server, reader, writer

    async def test_cancelled_server_drops_idle_clients(self):
        accepted = asyncio.Queue()
        server, reader, _ = await self.serve(lambda _, writer: accepted.put_nowait(writer))
        serving, writer = asyncio.create_task(server.serve_forever()), await accepted.get()
        await settle()
        serving.cancel()
        self.assertEqual(await asyncio.wait_for(reader.read(), PATIENCE), b"")
        self.assertTrue(writer.is_closing())

    async def test_failing_callback_closes_the_connection(self):
        _, reader, _ = await self.serve(lambda *_: 1 / 0)
        self.assertEqual(await asyncio.wait_for(reader.read(), PATIENCE), b"")
        self.assertEqual(self.complaints, ["Unhandled exception in client_connected_cb"])

    async def test_reader_follows_start_tls(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(IDENTITY)

        async def upgrade(_, writer):
            await writer.start_tls(context)
            writer.close()

        _, reader, writer = await self.serve(upgrade)
        await writer.start_tls(ssl.create_default_context(cafile=IDENTITY), server_hostname="localhost")
        self.assertIs(reader._transport, writer.transport)
        self.assertEqual(await reader.read(), b"")


class ProcessTests(LoopCase):
    async def test_wait_ignores_a_grandchild_that_holds_the_pipes(self):
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        reader, writer = os.pipe()
        process = await asyncio.create_subprocess_shell(f"cat /dev/fd/{reader} & read x", pass_fds=[reader], **pipes)
        waiting = asyncio.create_task(process.wait())
        await settle()
        process.stdin.write(b"\n")
        try:
            self.assertEqual(await asyncio.wait_for(waiting, PATIENCE), 0)
        finally:
            os.close(reader)
            os.close(writer)
            await process.communicate()

    async def test_threaded_watcher_leaves_reaping_to_the_loop(self):
        self.loop._watcher = watcher = asyncio.unix_events._ThreadedChildWatcher()
        process = await asyncio.create_subprocess_exec("sleep", "60")
        thread = watcher._threads[process.pid]
        process.kill()
        thread.join()
        self.assertEqual(os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_pid, process.pid)
        self.assertEqual(await process.wait(), -9)


class GraphTests(LoopCase):
    async def test_waiters_are_forgotten(self):
        pending, failed = self.loop.create_future(), self.loop.create_future()
        failed.set_exception(KeyError())
        await asyncio.wait([pending, failed], return_when=asyncio.FIRST_COMPLETED)
        self.assertFalse(pending._asyncio_awaited_by)
        with self.assertRaises(KeyError):
            await asyncio.gather(pending, self.loop.run_in_executor(None, {}.pop, 0))
        await settle()
        self.assertFalse(pending._asyncio_awaited_by)
        asyncio.shield(pending).cancel()
        await settle()
        self.assertFalse(pending._asyncio_awaited_by)

    async def test_as_completed_records_its_waiter(self):
        pending = self.loop.create_future()
        [first] = asyncio.as_completed([pending], timeout=0)
        self.assertEqual(pending._asyncio_awaited_by, {asyncio.current_task()})
        with self.assertRaises(TimeoutError):
            await first
        self.assertFalse(pending._asyncio_awaited_by)

    async def test_wait_for_records_its_waiter_while_cancelling(self):
        async def linger():
            try:
                await asyncio.Future()
            except asyncio.CancelledError:
                return asyncio.current_task()._asyncio_awaited_by

        task = asyncio.create_task(linger())
        await settle()
        self.assertEqual(await asyncio.wait_for(task, 0), {asyncio.current_task()})

    async def test_stacks(self):
        def generate():
            yield [entry.frame.f_code.co_name for entry in asyncio.capture_call_graph().call_stack]

        def consume():
            return next(generate())

        self.assertEqual(consume()[:3], ["generate", "consume", "test_stacks"])
        await (finished := asyncio.create_task(asyncio.sleep(0)))
        self.assertEqual(asyncio.capture_call_graph(finished).call_stack, ())


if __name__ == "__main__":
    unittest.main()
