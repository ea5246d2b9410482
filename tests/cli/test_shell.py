def test_bash_completes_commands_cards_and_prompts(repo):
    repo.card("recipes")
    repo.json("ask", "May I?", "--timeout", "0", exits=3)

    def offered(line):
        script = (
            f'eval "$(agentdesk completion bash)"; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); '
            '_agentdesk_completion agentdesk; echo "${COMPREPLY[@]}"'
        )
        return repo.run("bash", "-c", script).stdout.split()

    assert offered("agentdesk lan") == ["land"]
    assert offered("agentdesk land re") == offered("agentdesk waive x --card r") == ["recipes"]
    assert offered("agentdesk answer p") == ["p1"]
    assert offered("agentdesk new x --id r") == []


def test_the_schema_comes_from_the_config_reader(plain):
    gate = plain.json("schema")["schema"]["$defs"]["Gate"]

    assert (gate["required"], gate["additionalProperties"]) == (["name", "run"], False)
    assert gate["properties"]["stall_seconds"]["default"] == 120


def test_a_short_status_is_one_line_and_a_quick_gate_is_quiet_in_a_pipe(repo):
    assert repo.cli("gate").stderr == ""
    assert repo.cli("status", "--short").stdout == "✓ on main · green · pushed\n"

    repo.json("ask", "May I?", "--timeout", "0", exits=3)
    repo.git("switch", "-c", "stray")

    assert repo.cli("status", "--short").stdout.startswith("! 1 alarm · ! 1 prompt · ✗ on stray, not main")
