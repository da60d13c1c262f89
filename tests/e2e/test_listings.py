"""The commands that list keys."""


def fill(connection, count):
    keys = [f"key:{number}" for number in range(count)]
    assert connection.ask(*(f"ms {key} 1 q\r\nv" for key in keys), "mn") == "MN"
    return keys


def test_each_line_of_an_mgdump_reads_its_key(client):
    expected = [f"mg {key}" for key in fill(client, 3000)]
    for spelled, flags in [("YSBi", " b"), ("\x01" * 250, "")]:
        assert client.ask(f"ms {spelled} 1{flags}", "v") == "HD"
        expected.append(f"mg {spelled}{flags}")

    assert client.ask("lru_crawler mgdump all") == "OK"
    lines = list(iter(client.line, "EN"))
    assert sorted(lines) == sorted(expected)
    assert {client.ask(line) for line in lines} == {"HD"}


def test_an_mgdump_can_be_forbidden(start_server):
    with start_server("-X").connect() as client:
        assert client.ask("lru_crawler mgdump all", "mn") == "ERROR key dump not allowed"
        assert client.line() == "MN"


def test_a_sample_has_at_most_a_thousand_keys(client):
    fill(client, 20_000)
    client.send("lru_crawler sample 100000")
    lines = list(iter(lambda: client.reader.readline(), b"END\r\n"))
    assert len(set(lines)) == len(lines) == 1000
