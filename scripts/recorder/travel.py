"""The script that every set-up plays: two interleaved conversations with parallel calls, a failed
call that is tried again, a streamed turn and a turn with no tool."""

from mock.script import Call, Script, Step, Tool, Turn

PROMPT = (
    "You are the travel desk assistant for Northwind Labs. Help employees plan and fix business "
    "trips. Use tools for live data, keep answers short, and never book without asking."
)
TOOLS = [
    Tool("search_flights", "Search flights.", ["origin", "destination", "date"]),
    Tool("get_weather", "Weather forecast.", ["city"]),
    Tool("get_booking", "Look up a booking.", ["reference"]),
    Tool("get_flight_status", "Status of a flight.", ["flight"]),
    Tool("hold_seat", "Hold a seat.", ["flight", "seat"]),
]

OUT = Call(
    "search_flights",
    {"origin": "BOS", "destination": "LIS", "date": "2027-03-15"},
    {"flight": "MR214", "fare_class": "economy-flex"},
)
BACK = Call(
    "search_flights",
    {"origin": "LIS", "destination": "BOS", "date": "2027-03-19"},
    {"flight": "MR215", "fare_class": "economy-flex"},
)
WEATHER = Call("get_weather", {"city": "Lisbon"}, {"forecast": "drizzle-midweek", "high_c": 18})
BOOKING = Call(
    "get_booking",
    {"reference": "QX7K2M"},
    {"flight": "MR882", "fare_usd": 348.6, "card": "corp-4417"},
)
SEAT = {"flight": "MR214", "seat": "14A"}
STATUS = Call(
    "get_flight_status", {"flight": "MR882"}, {"status": "cancelled", "cause": "snowstorm-DEN"}
)

TURNS = [
    Turn(
        "conv-lisbon",
        0,
        "Boston to Lisbon, out March 15 and back on the 19th. "
        "Which flights, and do I need a raincoat?",
        [
            Step(calls=[OUT, BACK, WEATHER]),
            Step(
                "Take MR214 out and MR215 back, $799 in total. "
                "Showers on Wednesday, so pack a light raincoat."
            ),
        ],
    ),
    Turn(
        "conv-refund",
        0,
        "My reference is QX7K2M. What did I book?",
        [Step(calls=[BOOKING]), Step("You booked MR882 from Chicago to Denver for $348.60.")],
    ),
    Turn(
        "conv-lisbon",
        1,
        "Please hold 14A for me, I like the window.",
        [
            Step(calls=[Call("hold_seat", SEAT, error="503 from the seat service")]),
            Step(calls=[Call("hold_seat", SEAT, {"hold": "H-58213"})]),
            Step(
                "Seat 14A is held for 24 hours. "
                "The first request failed but the second went through."
            ),
        ],
    ),
    Turn(
        "conv-refund",
        1,
        "Is it really cancelled, or just delayed?",
        [Step(calls=[STATUS]), Step("It is cancelled because of heavy snow in Denver.")],
        stream=True,
    ),
    Turn(
        "conv-lisbon",
        2,
        "Thanks, that is all for today.",
        [Step("You are welcome, enjoy the conference!")],
    ),
]
SCRIPT = Script(PROMPT, TOOLS, TURNS)

# A transcript must show each of these that the spans hold.
LANDMARKS = [
    "do I need a raincoat",
    "2027-03-19",
    "drizzle-midweek",
    "503 from the seat service",
    "pack a light raincoat",
    "just delayed",
    "snowstorm-DEN",
    "heavy snow in Denver",
    "enjoy the conference",
]
