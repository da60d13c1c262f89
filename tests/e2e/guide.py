"""The table that begins docs/migration.md."""

import dataclasses
import re

from harness import ROOT


@dataclasses.dataclass
class Advice:
    keys: list
    policy: str
    against_moving_keys: str

    def save(self, folder):
        """The server's arguments for this policy."""
        (path := folder / "policy.toml").write_text(self.policy)
        return "--config", path


def _read():
    introduction = (ROOT / "docs/migration.md").read_text().split("\n## ")[0]
    for row in re.findall(r"^\| (.*) \|$", introduction, re.MULTILINE)[1:]:
        name, keys, policy, setting = row.split(" | ")
        examples = re.findall(r"`(\S*7)`", keys)
        lines = re.findall(r"`(.*?)`", policy)
        yield name.split(",")[0], Advice(examples, "\n".join(lines), setting)


GUIDE = dict(_read())
