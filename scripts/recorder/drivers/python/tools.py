"""The travel script's tools as plain functions. The mock runs them, so that its ledger has them."""

import contextvars
import inspect
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from stage import Json, post

type Function = Callable[..., str]


class ServiceError(Exception):
    pass


def run(name: str, arguments: Json, wait: Callable[[float], None] = time.sleep) -> str:
    outcome = post("tool", {"name": name, "arguments": arguments})
    wait(outcome["seconds"])
    if outcome["error"]:
        raise ServiceError(outcome["error"])
    return str(outcome["result"])


def search_flights(origin: str, destination: str, date: str) -> str:
    """Search flights.

    Args:
        origin: An airport code.
        destination: An airport code.
        date: The day of departure.
    """
    return run("search_flights", {"origin": origin, "destination": destination, "date": date})


def get_weather(city: str) -> str:
    """Weather forecast.

    Args:
        city: Its name in English.
    """
    return run("get_weather", {"city": city})


def get_booking(reference: str) -> str:
    """Look up a booking.

    Args:
        reference: Six letters and digits.
    """
    return run("get_booking", {"reference": reference})


def get_flight_status(flight: str) -> str:
    """Status of a flight.

    Args:
        flight: Its number.
    """
    return run("get_flight_status", {"flight": flight})


def hold_seat(flight: str, seat: str) -> str:
    """Hold a seat.

    Args:
        flight: Its number.
        seat: A row and a letter.
    """
    return run("hold_seat", {"flight": flight, "seat": seat})


FUNCTIONS: list[Function] = [search_flights, get_weather, get_booking, get_flight_status, hold_seat]


def schema(names: list[str]) -> Json:
    properties = {name: {"type": "string"} for name in names}
    return {"type": "object", "properties": properties, "required": names}


def declarations(schema_key: str) -> list[Json]:
    return [
        {
            "name": each.__name__,
            "description": str(each.__doc__).splitlines()[0],
            schema_key: schema(list(inspect.signature(each).parameters)),
        }
        for each in FUNCTIONS
    ]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Outcome:
    call: Call
    text: str
    failed: bool


type Runner = Callable[[Call], str]


def decorated(decorate: Callable[[Function], Function] = lambda function: function) -> Runner:
    functions = {function.__name__: decorate(function) for function in FUNCTIONS}
    return lambda call: functions[call.name](**call.arguments)


def run_all(runner: Runner, calls: list[Call]) -> list[Outcome]:
    """Runs them in parallel, in threads that keep the tracing context."""

    def attempt(call: Call) -> Outcome:
        try:
            return Outcome(call, runner(call), False)
        except ServiceError as error:
            return Outcome(call, f"Error: {error}", True)

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(contextvars.copy_context().run, attempt, call) for call in calls]
        return [future.result() for future in futures]
