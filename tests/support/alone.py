"""Starting and reading autonomous runs."""

import itertools
import re
import string

from tests.support.house import until
from tests.support.model_server import Answer


def switch_on(house, name, *features):
    house.ask("PATCH", "/resident", {"on": features}, name=name)
    return name


def follow(house, name, path, body=None, **query):
    *_, last = house.client.follow("POST", f"/alone/{path}", body, name=name, **query)
    return last["run"]


def runs(house, name):
    return house.ask("GET", "/alone/runs", name=name)


def ended(house, name):
    return until(lambda: (newest := runs(house, name)) and newest[0]["state"] != "running" and newest[0])


def calling(tool, **arguments):
    return Answer(tools=[(tool, arguments)])


def ever_new_words():
    return ("".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=4))


def suggesting(*changes):
    """A reader who makes each change, and offers each as a suggestion that rests on the first message."""

    def rule(request):
        if request.messages[-1][0] == "tool":
            return Answer("That is all.")
        offer = (
            "suggest",
            {"reason": "It was said.", "messages": [int(re.search(r"#(\d+)", request.messages[1][1])[1])]},
        )
        return Answer(tools=[call for change in changes for call in (change, offer)])

    return rule
