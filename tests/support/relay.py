"""python -m tests.support.relay PORT TARGET_PORT: forwards TCP on loopback until it is killed."""

import asyncio
import sys
from contextlib import closing, suppress


async def copy(reader, writer):
    with closing(writer), suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)


async def main(port, target):
    async def forward(client_reader, client_writer):
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(copy(client_reader, server_writer), copy(server_reader, client_writer))

    server = await asyncio.start_server(forward, "127.0.0.1", port)
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
