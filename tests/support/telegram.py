"""A Bot API server that keeps to the documented protocol: offsets, limits and errors."""

import asyncio
import itertools
import json
import time

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.support.serving import Served

TOKEN = "4242:canary-bot-token"


class BotApi(Served):
    _numbers = itertools.count(100)  # shared, since a chat never uses a number twice

    def __init__(self):
        self.updates, self.sent, self.files, self.refusals = [], [], {}, []
        self.acknowledges = True
        super().__init__(
            [
                Route("/bot{token}/{method}", self._answer, methods=["POST"]),
                Route(f"/file/bot{TOKEN}/{{path}}", self._file),
            ]
        )

    def says(self, account, text=None, chat="private", **more):
        number, person = next(self._numbers), {"id": account, "is_bot": False, "first_name": "Keeper"}
        message = {
            "message_id": number,
            "date": 1,
            "from": person,
            "chat": {"id": account, "type": chat},
            "text": text,
            **more,
        }
        self.updates.append({"update_id": number, "message": message})

    def file(self, content, **more):
        self.files[name := f"file{next(self._numbers)}"] = content
        return {"file_id": name, "file_unique_id": name, "file_size": len(content), **more}

    @property
    def texts(self):
        return [each["text"] for each in self.sent if "text" in each]

    def _file(self, request):
        content = self.files[request.path_params["path"]]
        return Response(content, 200 if content else 500)

    async def _answer(self, request):
        if request.path_params["token"] != TOKEN:
            return _error(401, "Unauthorized")
        async with request.form() as form:
            given = {name: value if isinstance(value, str) else await value.read() for name, value in form.items()}
        match method := request.path_params["method"]:
            case "getMe":
                return _result({"id": 4242, "is_bot": True, "first_name": "Home", "username": "home_bot"})
            case "getUpdates":
                offset, deadline = int(given.get("offset", 0)), time.monotonic() + int(given.get("timeout", 0))
                if self.acknowledges:
                    self.updates[:] = [each for each in self.updates if each["update_id"] >= offset]
                while True:
                    if (
                        (fresh := [each for each in self.updates if each["update_id"] >= offset])
                        or self._server.should_exit
                        or time.monotonic() > deadline
                    ):
                        return _result(fresh)
                    await asyncio.sleep(0.02)
            case "getFile":
                return _result({"file_id": given["file_id"], "file_unique_id": "u", "file_path": given["file_id"]})
            case "sendChatAction":
                return _result(True)
        if self.refusals:
            return _error(429, "Too Many Requests", parameters={"retry_after": self.refusals.pop()})
        if len(given.get("text", "").encode("utf-16-le")) > 2 * 4096:
            return _error(400, "Bad Request: message is too long")
        if any("nowhere" in each.get("url", "") for each in json.loads(given.get("entities", "[]"))):
            return _error(400, "Bad Request: wrong HTTP URL")
        files = {kind: given[given[kind].removeprefix("attach://")] for kind in ("photo", "voice") if kind in given}
        self.sent.append(given | files | {"method": method, "time": time.monotonic()})
        return _result(
            {"message_id": next(self._numbers), "date": 1, "chat": {"id": int(given["chat_id"]), "type": "private"}}
        )


def _result(result):
    return JSONResponse({"ok": True, "result": result})


def _error(status, description, **more):
    return JSONResponse({"ok": False, "error_code": status, "description": description, **more}, status)
