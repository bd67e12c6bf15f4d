"""An async agent asks for two cities at once. The second answer swaps them, and is flagged."""

import asyncio

import otel_evidence as ev

ev.setup(service_name="weather", alerts=[print])

replies = iter(["It is 4°C in Oslo and 31°C in Cairo.", "It is 31°C in Oslo and 4°C in Cairo."])


@ev.tool
async def weather(city: str) -> dict[str, int]:
    await asyncio.sleep(0.05 if city == "Oslo" else 0.01)  # the first call ends last
    return {"temp_c": 4 if city == "Oslo" else 31}


@ev.agent
async def forecaster(question: str) -> str:
    await asyncio.gather(weather("Oslo"), weather("Cairo"))
    return next(replies)  # your model goes here


for _ in range(2):
    print(asyncio.run(forecaster("How warm is it in Oslo and in Cairo?")))
