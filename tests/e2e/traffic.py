"""An application that leaves invalidating to the follower."""

import contextlib
import random
import threading
import time

import psycopg2
import pymysql
from harness import eventually

ROWS = 200
DATABASE_ERRORS = (psycopg2.Error, pymysql.Error)


class Traffic:
    """Writers that never delete, and leased readers. Each outlives its servers' restarts."""

    def __init__(self, scene):
        self.scene = scene
        self.steps = {self.write: 0, self.read: 0}
        self.stopped = threading.Event()
        self.threads = [threading.Thread(target=self.run, args=[s]) for s in [*self.steps] * 2]
        for thread in self.threads:
            thread.start()

    def run(self, step):
        while not self.stopped.wait(0.01):
            with contextlib.suppress(OSError, *DATABASE_ERRORS), contextlib.ExitStack() as stack:
                cursor = stack.enter_context(
                    contextlib.closing(self.scene.database.connect())
                ).cursor()
                cache = stack.enter_context(self.scene.cache.connect())
                while not self.stopped.is_set():
                    step(cursor, cache, random.randint(1, ROWS))
                    self.steps[step] += 1

    def write(self, cursor, _, row):
        cursor.execute("update users set name = %s where id = %s", [str(random.random()), row])
        time.sleep(0.005)

    def read(self, cursor, cache, row):
        if token := cache.lease(f"user:{row}"):
            cursor.execute("select name from users where id = %s", [row])
            (name,) = cursor.fetchone()
            name = name.decode() if isinstance(name, bytes) else name
            cache.ask(f"ms user:{row} {len(name)} C{token}", name)

    def go_on(self):
        start = dict(self.steps)
        eventually(lambda: all(self.steps[step] > count + 150 for step, count in start.items()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stopped.set()
        for thread in self.threads:
            thread.join()
