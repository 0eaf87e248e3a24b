"""An agent loop: a model writes Python, proctor runs it, and the outcome goes back to the model.

Run it with the `proctor` package installed. Replace `generate_scripted_reply` with a real model.
"""

from collections.abc import Callable

import proctor

ORDERS = {"north": [12.5, 30.0], "south": [19.0]}


def list_regions() -> list[str]:
    """Returns the regions that have orders."""
    return list(ORDERS)


async def get_orders(region: str) -> list[float]:
    """Returns the amount of each order in `region`."""
    return ORDERS[region]


def solve_task(task: str, model: Callable[[list[str]], str], turns: int = 10) -> object:
    transcript = [f"{task} Call list_regions() and `await get_orders(region)`, and set `answer`."]
    with proctor.Session(tools=[list_regions, get_orders], variables={"answer": None}) as session:
        for _ in range(turns):
            code = model(transcript)
            entry = session.run(code)
            outcome = entry.stdout + (entry.repr if entry.passed else entry.message)
            print(f">>> {code}\n{outcome}")
            transcript += [code, outcome]
            if (answer := session.run("answer").value) is not None:
                return answer
    raise TimeoutError(f"no answer after {turns} turns")


def generate_scripted_reply(transcript: list[str]) -> str:
    replies = [
        "await get_orders('east')",
        "names = list_regions(); names",
        "answer = sum([sum(await get_orders(name)) for name in names])",
    ]
    return replies[len(transcript) // 2]


if __name__ == "__main__":
    print("Answer:", solve_task("What is the total of all orders?", generate_scripted_reply))
