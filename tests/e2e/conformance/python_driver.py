"""Serves the conformance suite (see drivers.py) through clients/python."""

import asyncio
import contextlib
import contextvars
import json
import os
import queue
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import leasehold

# The origins of the current fetch. A list, so that a hook on another task or thread can add to it.
origins = contextvars.ContextVar("origins")


class Cancelled(BaseException):
    pass


def note_origin(origin):
    origins.get([]).append(str(origin))


class Session:
    """One socket to the suite. `app` has a method for each request, named after it."""

    def __init__(self, app, path):
        self.app = app
        self.inboxes = {}
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.sending = threading.Lock()
        app.report = lambda message: self.send({"reported": message})

    def send(self, message):
        with self.sending:
            self.socket.sendall(json.dumps(message).encode() + b"\n")

    def serve(self):
        with contextlib.suppress(ConnectionError):
            for message in map(json.loads, self.socket.makefile("rb")):
                if "to" in message:
                    self.deliver(message)
                elif message["op"] == "fork":
                    self.fork(message)
                else:
                    self.start(message)
        os._exit(0)

    def fork(self, request):
        if os.fork() == 0:
            os.close(self.socket.fileno())
            type(self)(self.app, request["socket"]).serve()
        self.send({"id": request["id"]})

    @contextlib.contextmanager
    def answering(self, request):
        answer = {}
        token = origins.set(told := [])
        try:
            yield answer
            if request["op"] == "fetch":
                answer["origin"] = told[-1] if told else None
        except BaseException as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        origins.reset(token)
        self.inboxes.pop(request["id"], None)
        self.send({"id": request["id"], **answer})

    def call(self, request, load):
        """The field of the answer, and the result for it, which may have to be awaited."""
        app, key, options = self.app, request.get("key"), request.get("options", {})
        match request["op"]:
            case "fetch":
                app.watch_origins()
                return "value", app.fetch(key, load, options)
            case "fetch_many":
                return "values", app.fetch_many(request["keys"], load, options)
            case "invalidate":
                version = request.get("version") and int(request["version"])
                return "value", app.invalidate(key, request.get("prefix"), version)
            case "get":
                return "value", app.get(key)
            case "set" | "add" as op:
                return "value", getattr(app, op)(key, request["value"])
            case "recovered":
                return "value", app.cache.recovered()

    def announce_load(self, request, keys, inbox):
        keys = keys or [request["key"]]
        floor = None if self.app.is_stock else leasehold.current_load(keys[0]).floor
        self.inboxes[request["id"]] = inbox
        self.send({"id": request["id"], "load": keys, "floor": floor and str(floor)})

    def result(self, order, keys):
        if order["op"] == "raise":
            raise RuntimeError("the query failed")
        values = order["values"]
        if order.get("version"):
            values = [leasehold.Versioned(value, int(order["version"])) for value in values]
        return dict(zip(keys, values)) if keys else values[0]


class ThreadSession(Session):
    def __init__(self, app, path):
        super().__init__(app, path)
        self.threads = ThreadPoolExecutor(128)

    def start(self, request):
        self.threads.submit(self.answer, request)

    def deliver(self, order):
        self.inboxes[order["to"]].put(order)

    def answer(self, request):
        def load(keys=None):
            self.announce_load(request, keys, inbox := queue.SimpleQueue())
            while (order := inbox.get())["op"] == "fetch":
                self.answer(order)
            if order["op"] == "cancel":
                raise Cancelled
            return self.result(order, keys)

        with self.answering(request) as answer:
            if request["op"] == "time_hits":
                began = time.perf_counter()
                for _ in range(request["count"]):
                    self.app.fetch(request["key"], load, {})
                answer["seconds"] = time.perf_counter() - began
                return
            field, result = self.call(request, load)
            answer[field] = (
                [result[key] for key in request["keys"]] if "keys" in request else result
            )


class TaskSession(Session):
    def __init__(self, app, path):
        super().__init__(app, path)
        self.loop = asyncio.new_event_loop()
        self.running = set()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def start(self, request):
        future = asyncio.run_coroutine_threadsafe(self.handle(request), self.loop)
        self.running.add(future)
        future.add_done_callback(self.running.discard)

    def deliver(self, order):
        task, inbox = self.inboxes[order["to"]]
        if order["op"] == "cancel":
            self.loop.call_soon_threadsafe(task.cancel)
        else:
            self.loop.call_soon_threadsafe(inbox.put_nowait, order)

    async def handle(self, request):
        async with getattr(self.app, "request_scope", contextlib.nullcontext)():
            await self.answer(request)

    async def answer(self, request):
        task = asyncio.current_task()

        async def load(keys=None):
            self.announce_load(request, keys, (task, inbox := asyncio.Queue()))
            while (order := await inbox.get())["op"] == "fetch":
                await self.answer(order)
            return self.result(order, keys)

        with self.answering(request) as answer:
            if request["op"] == "time_hits":
                began = time.perf_counter()
                for _ in range(request["count"]):
                    await self.app.fetch(request["key"], load, {})
                answer["seconds"] = time.perf_counter() - began
                return
            field, result = self.call(request, load)
            result = result and await result
            answer[field] = (
                [result[key] for key in request["keys"]] if "keys" in request else result
            )


def main():
    settings = json.loads(sys.argv[1])
    if settings["flavour"].startswith("django"):
        from python_django import make_app
    else:
        from python_redis import make_app
    session = TaskSession if "async" in settings["flavour"] else ThreadSession
    session(make_app(settings, note_origin), settings["socket"]).serve()


if __name__ == "__main__":
    main()
