"""Sockets and databases, all on loopback."""

import asyncio
import contextlib
import datetime
import decimal
import io
import os
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path


def aiohttp_job():
    import aiohttp
    from aiohttp import web

    async def total(request):
        return web.json_response({"sum": sum(await request.json()), "query": dict(request.query)})

    async def echo(request):
        await (peer := web.WebSocketResponse()).prepare(request)
        async for message in peer:
            await peer.send_str(message.data[::-1])
        return peer

    async def main():
        (application := web.Application()).add_routes([web.post("/sum", total), web.get("/echo", echo)])
        await (runner := web.AppRunner(application)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        async with aiohttp.ClientSession(f"http://127.0.0.1:{runner.addresses[0][1]}") as session:
            replies = [await (await session.post("/sum?q=é", json=[n, 0.5])).json() for n in range(20)]
            async with session.ws_connect("/echo") as peer:
                await peer.send_str("€" * 300 + "krait")
                replies.append((await peer.receive_str())[:8])
        await runner.cleanup()
        return replies

    return asyncio.run(main())


def uvloop_job():
    import uvloop

    async def shout(reader, writer):
        writer.write((await reader.readline()).upper())
        writer.close()

    async def ask(address, number):
        reader, writer = await asyncio.open_connection(*address)
        writer.write(b"line %d\n" % number)
        with contextlib.closing(writer):
            return await reader.read()

    async def main():
        async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
            replies = await asyncio.gather(*(ask(server.sockets[0].getsockname(), n) for n in range(20)))
        child = await asyncio.create_subprocess_exec("echo", "child", stdout=subprocess.PIPE)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.Event().wait(), 0.01)
        return replies, await child.communicate(), await asyncio.to_thread(sum, range(100))

    return uvloop.run(main())


def zmq_job():
    import zmq

    with zmq.Context() as context, context.socket(zmq.REP) as server, context.socket(zmq.REQ) as client:
        client.connect(f"tcp://127.0.0.1:{server.bind_to_random_port('tcp://127.0.0.1')}")
        answering = threading.Thread(target=lambda: [server.send_pyobj(len(server.recv(copy=False))) for _ in range(5)])
        answering.start()
        # A frame that is not copied is released by one of ZeroMQ's own threads.
        replies = [client.send(bytes(10**n), copy=False) and None or client.recv_pyobj() for n in range(2, 7)]
        answering.join()
        return replies


@contextlib.contextmanager
def postgres():
    """The port of a new server from Debian's package, which refuses to run as root."""
    if not (programs := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
        raise SystemExit("this needs a PostgreSQL server: apt-get install postgresql")
    as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.getuid() == 0 else []
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        setup = [programs[-1] / "initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--username=test", folder]
        subprocess.run([*as_user, *setup], check=True, stdout=subprocess.DEVNULL)
        command = [*as_user, programs[-1] / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", folder]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                ready = [programs[-1] / "pg_isready", "--quiet", "-h", "127.0.0.1", "-p", str(port)]
                while server.poll() is None and subprocess.call(ready):
                    time.sleep(0.1)
                yield port
            finally:
                server.terminate()


def psycopg2_job():
    import psycopg2.extras

    moment = datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.UTC)
    rows = [(n, f"it's é{n}", decimal.Decimal(n) / 8, moment, [n, None], b"\0\xff") for n in range(50)]
    with postgres() as port:
        with contextlib.closing(psycopg2.connect(host="127.0.0.1", port=port, user="test", dbname="postgres")) as link:
            cursor = link.cursor(cursor_factory=psycopg2.extras.DictCursor)
            cursor.execute("set timezone to 'UTC'")
            cursor.execute("create table t (n int primary key, s text, d numeric, at timestamptz, a int[], b bytea)")
            cursor.executemany("insert into t values (%s, %s, %s, %s, %s, %s)", rows)
            cursor.execute("select *, json_build_object('n', n) j from t where n > %(least)s", {"least": 47})
            found = [dict(row) | {"b": bytes(row["b"])} for row in cursor]
            cursor.copy_expert("copy (select sum(d), max(s) from t) to stdout", copied := io.StringIO())
            try:
                cursor.execute("insert into t values (1)")
            except psycopg2.errors.UniqueViolation as error:
                return found, copied.getvalue(), error.pgcode, error.diag.message_detail


def sqlalchemy_job():
    import sqlalchemy as sql
    from sqlalchemy import orm

    class Base(orm.DeclarativeBase):
        pass

    class Author(Base):
        __tablename__ = "author"
        name: orm.Mapped[str] = orm.mapped_column(primary_key=True)
        books: orm.Mapped[list["Book"]] = orm.relationship()

    class Book(Base):
        __tablename__ = "book"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        author: orm.Mapped[str] = orm.mapped_column(sql.ForeignKey("author.name"))
        published: orm.Mapped[datetime.date]

    Base.metadata.create_all(engine := sql.create_engine("sqlite://"))
    with orm.Session(engine) as session:
        for name in ("Ann", "Bjørn", "Cy"):
            session.add(
                Author(name=name, books=[Book(published=datetime.date(2000 + n, 1, 1)) for n in range(len(name))])
            )
        session.commit()
        query = sql.select(Author.name, sql.func.max(Book.published).label("last")).join(Book).group_by(Author.name)
        rows = session.execute(query).all()
        return rows, rows[1].last, dict(rows[0]._mapping), len(session.get(Author, "Cy").books)
