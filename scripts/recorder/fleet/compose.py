"""Puts a fleet's script together, with the record of what was planted where."""

import random
import uuid

from mock.exchange import Json
from mock.script import Script, Turn

from .desk import PROMPT, TOOLS, Desk
from .plants import BLIPS, PLANTS, Conversation, Plant

CONVERSATIONS = 48
# How many conversations each problem strikes. None has two problems.
STRUCK = 6


def compose(seed: str, model: str, plant_names: list[str]) -> tuple[Script, Json]:
    chance = random.Random(seed)
    conversations = [ordinary_conversation(chance, model) for _ in range(CONVERSATIONS)]
    untouched, problems, blips = list(conversations), [], []
    # A burst goes first, while neighbours are still free.
    for name in sorted(plant_names, key=lambda name: not PLANTS[name].is_burst):
        plant, middle = PLANTS[name], len(untouched) // 2
        struck = (
            untouched[middle : middle + STRUCK]
            if plant.is_burst
            else chance.sample(untouched, STRUCK)
        )
        for conversation in struck:
            untouched.remove(conversation)
            plant.apply(conversation)
        problems.append(describe(name, plant, struck))
    if not plant_names:
        for (what, apply), conversation in zip(
            BLIPS.items(), chance.sample(untouched, len(BLIPS)), strict=True
        ):
            apply(conversation)
            blips.append({"what": what, "conversation": conversation.turns[0].conversation})
    turns = [turn for conversation in conversations for turn in conversation.turns]
    return Script(PROMPT, TOOLS, turns), {"problems": problems, "blips": blips}


def ordinary_conversation(chance: random.Random, model: str) -> Conversation:
    desk, name = Desk(chance), str(uuid.UUID(int=chance.getrandbits(128), version=4))
    user = f"u-{chance.randint(100, 111)}"
    # Now and then the desk is idle for so long that the next conversation starts with a cold cache.
    idle = chance.choices([40, 1800], weights=[11, 1])[0]
    turns = [
        Turn(
            name,
            number,
            question,
            steps,
            user=user,
            pause=chance.uniform(10, 60) if number else idle,
        )
        for number, (question, steps) in enumerate(desk.ordinary_turns())
    ]
    return Conversation(desk, model, turns)


def describe(name: str, plant: Plant, struck: list[Conversation]) -> Json:
    problem = {
        "planted": name,
        "kind": plant.kind,
        "subject": plant.subject,
        "evidence": plant.evidence,
        "conversations": sorted(conversation.turns[0].conversation for conversation in struck),
    }
    return problem | ({"cause": plant.cause} if plant.cause else {})
