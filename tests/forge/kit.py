"""What the tests of pull requests share."""

from tests.world import GATES


def use_forge(repo, hub, more="", gates=GATES):
    repo.configure(f'{gates}[land]\nvia = "branch"\napproval = "auto"\n[forge]\nkind = "{hub.kind}"\n{more}\n')


def pull_of(reply):
    pull = reply["card"]["pull_request"]
    return reply["card"]["state"], pull["number"], pull["state"], pull["checks"]
