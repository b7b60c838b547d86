"""Either end of an asyncio TLS conversation on loopback: `server VERSION`, or `client VERSION PORT`.

The server prints its port, echoes one connection, and ends. Each end requires the other's certificate, and prints
what was agreed.
"""

import asyncio
import pathlib
import random
import ssl
import sys

IDENTITY = pathlib.Path(__file__).parent.parent / "data" / "localhost.pem"
MESSAGE = random.Random(1).randbytes(3_000_000)


def context_for(purpose, version):
    context = ssl.create_default_context(purpose, cafile=IDENTITY)
    context.load_cert_chain(IDENTITY)
    context.verify_mode = ssl.CERT_REQUIRED
    context.maximum_version = ssl.TLSVersion[version]
    context.set_alpn_protocols(["echo"])
    return context


def report(writer):
    connection = writer.get_extra_info("ssl_object")
    print(connection.version(), connection.selected_alpn_protocol(), connection.getpeercert()["serialNumber"])


async def server(version):
    connections = asyncio.Queue()
    context = context_for(ssl.Purpose.CLIENT_AUTH, version)
    async with await asyncio.start_server(lambda *ends: connections.put(ends), "127.0.0.1", 0, ssl=context) as listener:
        print(listener.sockets[0].getsockname()[1], flush=True)
        reader, writer = await connections.get()
        report(writer)
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
        writer.close()


async def client(version, port):
    context = context_for(ssl.Purpose.SERVER_AUTH, version)
    reader, writer = await asyncio.open_connection("127.0.0.1", port, ssl=context, server_hostname="localhost")
    report(writer)
    writer.write(MESSAGE)
    print(await reader.readexactly(len(MESSAGE)) == MESSAGE)
    writer.close()
    await writer.wait_closed()


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for({"server": server, "client": client}[sys.argv[1]](*sys.argv[2:]), 60))
