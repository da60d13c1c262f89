"""Starts examples/twemproxy with Debian's nutcracker, on ports of the test's own."""

from harness import ROOT, Service, free_port, system_program


def start_twemproxy(folder, servers, ejection="auto_eject_hosts: false"):
    port = free_port()
    text = (ROOT / "examples/twemproxy/nutcracker.yml").read_text()
    changes = {f":{11221 + n}:": f":{server.port}:" for n, server in enumerate(servers)}
    changes |= {":22121": f":{port}", "auto_eject_hosts: false": ejection}
    changes |= {"timeout: 1000": "timeout: 20000"}
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (folder / "nutcracker.yml").write_text(text)
    command = [system_program("nutcracker"), "-c", folder / "nutcracker.yml", "-a", "127.0.0.1"]
    return Service([*command, "-s", free_port()], port)
