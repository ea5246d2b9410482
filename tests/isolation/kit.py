import os


def gate(repo, verdict, *args, **options):
    """The one gate's result, which must have this verdict."""
    (result,) = repo.json("gate", *args, exits={"PASS": 0, "FAIL": 1, "BLOCKED": 3}[verdict], **options)["gates"]
    return result


def check(repo, name, exits=3, **options):
    return next(each for each in repo.json("doctor", exits=exits, **options)["checks"] if each["name"] == name)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def first_on_path(folder):
    return {"PATH": f"{folder}:{os.environ['PATH']}"}
