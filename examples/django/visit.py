"""Provokes a stale set and a thundering herd in a running shop.py, and says what came of them."""

import argparse
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

READERS = 32


def ask(port: int, method: str, path: str) -> int:
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as shop:
        shop.request(method, path)
        return int(shop.getresponse().read())


def price_after_a_race(port: int, stall_ms: int) -> int:
    """The price goes from 100 to 200 while a reader is still loading it. What is shown then?"""
    ask(port, "POST", "/price/1?cents=100")
    before = ask(port, "GET", "/queries")
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(ask, port, "GET", f"/price/1?query_ms={stall_ms}")
        while ask(port, "GET", "/queries") == before and not reader.done():
            time.sleep(0.005)
        ask(port, "POST", "/price/1?cents=200")
        reader.result()
    return ask(port, "GET", "/price/1")


def queries_of_a_crowd(port: int, query_ms: int) -> int:
    """A cached price changes, and every reader comes at once. How many reach the database?"""
    ask(port, "GET", "/price/2")
    ask(port, "POST", "/price/2?cents=300")
    before = ask(port, "GET", "/queries")
    together = threading.Barrier(READERS)

    def read(_: int) -> int:
        together.wait()
        return ask(port, "GET", f"/price/2?query_ms={query_ms}")

    with ThreadPoolExecutor(READERS) as pool:
        if (prices := set(pool.map(read, range(READERS)))) != {300}:
            raise SystemExit(f"readers were shown {prices}, not 300")
    return ask(port, "GET", "/queries") - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int, help="the shop's HTTP port")
    parser.add_argument("--query-ms", type=int, default=80, help="how long a query takes")
    arguments = parser.parse_args()
    try:
        shown = price_after_a_race(arguments.port, stall_ms=max(500, arguments.query_ms))
        queries = queries_of_a_crowd(arguments.port, arguments.query_ms)
    except (OSError, ValueError) as error:
        raise SystemExit(f"are the shop and its cache running? {error}") from error
    print(f"the database says 200, the shop shows {shown}: {'right' if shown == 200 else 'stuck'}")
    print(f"queries made by {READERS} readers at once: {queries}")


if __name__ == "__main__":
    main()
