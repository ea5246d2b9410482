import pytest

from agentdesk.isolation.pins import declared_pins, unmet_pins


@pytest.mark.parametrize(
    ("files", "unmet"),
    [
        ({"requirements.txt": "\ufeffMy.Money==1.0  # exact\r\n-e .\r\n--pre\r\n"}, []),
        ({"requirements.txt": "my-money==2 \\\n  --hash=sha256:00\n"}, ["my-money==2"]),
        ({"requirements.txt": "-r a/b.txt", "a/b.txt": "--constraint=c.txt", "a/c.txt": "my_money<1"}, ["my_money<1"]),
        ({"requirements.txt": "-r requirements.txt\n-r gone.txt\n-c c.txt", "c.txt": "unused==1"}, []),
        ({"requirements.txt": "my-money==2; python_version < '3.9'"}, []),
        ({"requirements-docs.txt": "my-money==2"}, []),
        ({"pyproject.toml": "[project]\ndependencies = ['my-money>1', 'tax']"}, ["my-money>1", "tax"]),
        ({"pyproject.toml": "[dependency-groups]\ndev = [{include-group = 'x'}, 'my-money>1']"}, ["my-money>1"]),
        ({"pyproject.toml": "[project", "setup.cfg": "[options]\ninstall_requires =\n  my-money>1"}, ["my-money>1"]),
    ],
)
def test_the_pins_that_an_environment_does_not_meet(tmp_path, files, unmet):
    site = tmp_path / "lib/python3.12/site-packages"
    (site / "my_money-1.0.dist-info").mkdir(parents=True)
    (tmp_path / "a").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())

    assert [str(each.pin.requirement) for each in unmet_pins(declared_pins(tmp_path), site)] == unmet
