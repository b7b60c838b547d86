"""Simulates customers who queue at counters, and who may give up."""

import random
from collections.abc import Generator

import simpy

generator, world, waits = random.Random(1), simpy.Environment(), []
counters = simpy.Resource(world, capacity=3)


def customer() -> Generator:
    arrived = world.now
    with counters.request() as turn:
        if turn in (yield turn | world.timeout(generator.uniform(1, 5))):
            waits.append(world.now - arrived)
            yield world.timeout(generator.expovariate(0.35))


def arrivals() -> Generator:
    for _ in range(50_000):
        world.process(customer())
        yield world.timeout(generator.expovariate(1))


world.process(arrivals())
world.run()
print(len(waits), round(sum(waits), 3))
