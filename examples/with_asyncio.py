"""Print 100 gazes while another task runs. Usage: with_asyncio.py [PORT]"""

import asyncio
import sys

from tracker import AsyncClient


async def mark_each_second(client: AsyncClient) -> None:
    while True:
        await client.annotate("tick")
        await asyncio.sleep(1)


async def main() -> None:
    async with AsyncClient(*map(int, sys.argv[1:])) as client:
        marking, printed = asyncio.create_task(mark_each_second(client)), 0
        async for gaze in client.gaze():
            print(f"eye {gaze.eye}: {gaze.x_deg:.1f}°, {gaze.y_deg:.1f}°")
            if (printed := printed + 1) == 100:
                break
        marking.cancel()


asyncio.run(main())
