import json
from pathlib import Path

import pytest

RULE = """
class {name}:
    def __init__(self, margin={margin}):
        self.margin = margin
    def action_callback(self, state):
        return state["monkey"]["bot"] + state["monkey"]["vel"] < state["tree"]["bot"] + self.margin
    def reward_callback(self, reward):
        pass
    def reset(self):
        pass
"""
LOOP = """
from SwingyMonkey import SwingyMonkey
def run_games(agent, games=100):
    for number in range(games):
        game = SwingyMonkey(False, "", agent.action_callback, agent.reward_callback, 100)
        {each_game}
        while game.game_loop():
            pass
        agent.reset()
"""


class Student:
    """Writes what students hand in. A margin of 18 plays well, and one of 300 hits the ceiling."""

    @staticmethod
    def rule(name="Learner", margin=18):
        return RULE.format(name=name, margin=margin)

    @staticmethod
    def loop(each_game="pass"):
        return LOOP.format(each_game=each_game)

    @staticmethod
    def write(path, *cells):
        """A notebook of these cells, or a script of them in turn."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
        notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": "# é"}, *code]})
        Path(path).write_text(notebook if Path(path).suffix == ".ipynb" else "\n".join(cells), "utf-8")
        return path


@pytest.fixture(scope="session")
def student():
    return Student
