"""A shop on Starlette: tasks, streamed responses, exceptions, and handlers that run in threads."""

import asyncio
import html

import churn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route


async def price(number):
    await asyncio.sleep(0)
    return number * 37 % 101 / 4


async def page(request):
    async def lines():
        for number in range(request.path_params["number"] % 20):
            yield f"<p>{html.escape(f'<item> n° {number}')} {await price(number):.1f}</p>"

    return StreamingResponse(lines(), media_type="text/html")


async def order(request):
    if not 1 <= (count := request.path_params["number"]) <= 40:
        raise HTTPException(400, f"cannot order {count}")
    async with asyncio.timeout(60), asyncio.TaskGroup() as group:
        tasks = [group.create_task(price(number)) for number in range(count)]
    return JSONResponse({"prices": [task.result() for task in tasks]})


def totals(request):
    return JSONResponse(churn.totals_in_threads(request.path_params["number"]))


application = Starlette(routes=[Route(f"/{view.__name__}/{{number:int}}", view) for view in (page, order, totals)])
