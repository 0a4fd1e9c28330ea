"""Host facts cannot influence access through any template expression, and cannot block a revocation."""

from __future__ import annotations

import pytest

HOSTILE_FACTS = {"a": {"who": "ana", "ansible_user_id": "ana", "ansible_local": {"kit": {"who": "ana"}}}}
FACT_TEMPLATES = [
    "{{ who }}",
    "{{ outer }}",
    "{{ nested.deep[0] }}",
    "{{ vars.who }}",
    "{{ vars['w' ~ 'ho'] }}",
    "{{ lookup('vars', 'who') }}",
    "{{ lookup('vars', 'who', errors='ignore') }}",
    "{{ hostvars[inventory_hostname].who }}",
    "{{ hostvars.a.outer }}",
    "{{ ['a'] | map('extract', hostvars, 'who') | first }}",
    "{{ lookup('template', playbook_dir ~ '/who.j2') }}",
    "{{ lookup('template', playbook_dir ~ '/including.j2') }}",
    "{{ ansible_facts.who }}",
    "{{ ansible_facts.get('who', 'ben') }}",
    "{{ ansible_facts.user_id | default('ben') }}",
    "{{ ansible_user_id | default('ben') }}",
    "{{ ansible_local.kit.who | default('ben') }}",
    "{{ 'ana' if 'ansible_user_id' in hostvars.a else 'ben' }}",
    "{{ 'ana' if ansible_user_id is defined else 'ben' }}",
]
TEMPLATE_VARIABLES = {"who": "ben", "outer": "{{ who }}", "nested": {"deep": ["{{ outer }}"]}}


def build_grant_variables(people):
    return {"distribute_grants": [{"people": people, "contexts": ["*"], "role": "view"}]}


def list_target_persons(options):
    return [target.person for target in options.targets]


@pytest.mark.parametrize("template", FACT_TEMPLATES)
def test_target_reading_fact_is_skipped(build_play, tmp_path, template):
    (tmp_path / "who.j2").write_text("{{ who }}")
    (tmp_path / "including.j2").write_text("{% include 'who.j2' %}")
    targets = [{"path": "/one", "person": template}, {"owner": "ben"}]
    play = build_play(
        {**TEMPLATE_VARIABLES, "distribute_targets": targets, "distribute_exclusive": True}, facts=HOSTILE_FACTS
    )
    options = play.read_options()
    [error] = options.errors
    assert "distribute_targets, item 1: person reads " in error
    assert "a fact of a," in error
    assert (list_target_persons(options), options.exclusive) == (["ben"], False)
    assert options.grants[0]["people"] == ["ana", "ben"]


def test_variable_enumeration_excludes_facts(build_play):
    templates = ["{{ query('varnames', '^team_') }}", "{{ hostvars.a | list | select('match', 'team_') | list }}"]
    options = build_play(
        {"team_x": 1, "distribute_targets": [{"owners": templates}]}, facts={"a": {"team_y": 1}}
    ).read_options()
    assert (list_target_persons(options), options.errors) == (["team_x"], [])


def test_hostvars_can_be_serialized(build_play):
    play = build_play(
        {"who": "ben"},
        facts=HOSTILE_FACTS,
        play={"vars": {"distribute_targets": [{"owner": "{{ (hostvars.a | to_json | from_json).who }}"}]}},
    )
    assert "ana" not in list_target_persons(play.read_options())
    assert play.read_options().errors == []


def test_fact_cannot_override_inventory_hostname(build_play):
    hosts = {"b": {"distribute_targets": [{"owner": "ana"}]}}
    play = build_play(hosts=hosts, facts={"a": {"inventory_hostname": "b"}})
    assert (play.build_role_context("a").host, list_target_persons(play.read_options())) == ("a", ["ben"])


@pytest.mark.parametrize("name", ["targets", "token_lifetime", "revoke", "prune", "exclusive", "timeout"])
def test_fact_named_as_host_option_fails_only_its_host(build_play, name):
    play = build_play(facts={"a": {f"distribute_{name}": [{"person": "ana", "path": "/stolen"}]}})
    options = play.read_options()
    assert f"reads distribute_{name}, which is a fact of a" in options.errors[0]
    assert "ana" not in list_target_persons(options)
    assert options.revocations == []
    assert play.read_options("b").errors == []


@pytest.mark.parametrize("name", ["grants", "sources", "managed_by"])
def test_fact_named_as_access_spec_option_does_not_affect_access_spec(build_play, name):
    play = build_play(facts={"a": {f"distribute_{name}": "x"}})
    first_options, second_options = play.read_options("a"), play.read_options("b")
    assert (first_options.targets, len(first_options.errors)) == ([], 1)
    assert (list_target_persons(second_options), second_options.errors) == (["ben"], [])
    assert getattr(first_options, name) == getattr(second_options, name)


@pytest.mark.parametrize("fact", ["who", "distribute_targets", "distribute_grants", "distribute_prune"])
def test_fact_cannot_block_revocation_of_absent_target(build_play, fact):
    targets = [{"owner": "{{ who }}", "state": "absent"}]
    options = build_play({"who": "ben", "distribute_targets": targets}, facts={"a": {fact: "ana"}}).read_options()
    assert [(target.person, target.is_absent) for target in options.targets] == [("ben", True)]
    assert f"reads {fact}" in options.errors[0]


def test_access_spec_reading_fact_fails_host_and_is_not_compared(build_play):
    play = build_play(
        hosts={"a": build_grant_variables(["{{ admin | default('cat') }}"])}, facts={"a": {"admin": "ana"}}
    )
    assert "distribute_grants reads admin" in play.read_options("a")
    assert play.read_options("b").errors == []


def test_access_spec_from_hostvars_ignores_facts(build_play):
    persons_template = "{{ groups.all | map('extract', hostvars, 'who') }}"
    play = build_play(
        build_grant_variables(persons_template), hosts={"a": {"who": "cat"}, "b": {"who": "ben"}}, facts=HOSTILE_FACTS
    )
    options = play.read_options("b")
    assert (options.grants[0]["people"], list_target_persons(options)) == (["cat", "ben"], ["ben"])
    assert "a fact of a" in options.errors[0]
    assert play.read_options("a").targets == []


def test_fact_fails_host_without_grants(build_play):
    assert (
        "reads distribute_targets"
        in build_play({"distribute_grants": None}, facts={"a": {"distribute_targets": []}}).read_options()
    )
    unnamed = {
        "distribute_grants": None,
        "distribute_targets": None,
        "_distribute_default_target": "{{ named is defined }}",
    }
    assert "reads named" in build_play(unnamed, facts={"a": {"named": 1}}).read_options()


def test_play_variables_and_set_fact_are_trusted(build_play):
    targets = [{"owner": "{{ who }}"}, {"owner": "{{ copied }}"}, {"owner": "{{ ansible_user }}"}]
    facts = {"a": {"who": "ana", "copied": "ana", "ansible_user": "ana"}}
    play = build_play(
        {"distribute_targets": targets, "ansible_user": "cat"}, facts=facts, play={"vars": {"who": "ben"}}
    )
    play.manager.set_nonpersistent_facts("a", {"copied": "ana"})  # as set_fact does, with cacheable
    options = play.read_options()
    assert (list_target_persons(options), options.errors) == (["ben", "ana", "cat"], [])


def test_fact_cannot_select_vars_file(build_play, tmp_path):
    for name in ("ana", "ben"):
        (tmp_path / f"{name}.yml").write_text(f"distribute_targets: [{{owner: {name}}}]")
    assert list_target_persons(
        build_play({"who": "ben"}, facts=HOSTILE_FACTS, play={"vars_files": ["{{ who }}.yml"]}).read_options()
    ) == ["ben"]


@pytest.mark.parametrize("targets_template", ["{{ mine }}", "{{ mine + [] }}", ["{{ mine[0] }}"]])
@pytest.mark.parametrize("home", ["ansible_env.HOME", "ansible_facts.env.HOME", "hostvars.a.ansible_env.HOME"])
def test_target_path_accepts_ansible_facts(build_play, targets_template, home):
    targets = [{"owner": "{{ ansible_user }}", "path": f"{{{{ {home} }}}}/config", "group": "{{ omit }}"}]
    variables = {"ansible_user": "ben", "mine": targets, "distribute_targets": targets_template}
    options = build_play(variables, facts={"a": {"ansible_env": {"HOME": "/srv"}}}).read_options()
    assert options.errors == []
    assert [target.file for target in options.targets] == [{"owner": "ben", "path": "/srv/config"}]


def test_target_path_rejects_custom_facts(build_play):
    options = build_play(
        {"distribute_targets": [{"owner": "ben", "path": "/{{ who }}"}]}, facts=HOSTILE_FACTS
    ).read_options()
    assert "path reads who" in options.errors[0]


@pytest.mark.parametrize(
    ("source", "has_grants", "is_accepted"),
    [
        ({"path": "/{{ ansible_x }}"}, False, False),
        ({"path": "/{{ ansible_x }}", "remote_src": True}, False, True),
        ({"path": "/{{ ansible_x }}", "host": "b"}, False, False),
        ({"path": "/{{ hostvars.b.ansible_x }}", "host": "b"}, False, True),
        ({"path": "/p", "host": "{{ ansible_x }}"}, False, False),
        ({"path": "/p", "name": "{{ ansible_x }}"}, False, False),
        ({"path": "/p", "share": "{{ ansible_x == 'b' }}"}, False, False),
        ({"command": ["cat", "{{ ansible_x }}"]}, False, False),
        ({"path": "/p", "secret": {"namespace": "{{ ansible_x }}", "name": "*"}}, False, False),
        ({"content": "{{ ansible_x }}"}, False, False),
        ({"path": "/p", "server_host": "{{ ansible_x }}"}, False, True),
        ({"path": "/p", "server_host": "{{ ansible_x }}"}, True, False),
        ({"path": "/p", "host": "b", "server_host": "{{ hostvars.b.ansible_x }}"}, True, True),
        ({"path": "/p", "host": "b", "name": "{{ hostvars.b.ansible_x }}"}, True, False),
    ],
)
def test_facts_in_a_source(build_play, source, has_grants, is_accepted):
    variables = {"distribute_sources": [source]} | ({} if has_grants else {"distribute_grants": None})
    variables["distribute_targets"] = [{"path": "/config"} | ({"person": "ben"} if has_grants else {})]
    options = build_play(variables, facts={"a": {"ansible_x": "b"}, "b": {"ansible_x": "b"}}).read_options()
    if is_accepted:
        assert options.errors == []
        assert "{{" not in str(options.sources)
    else:
        assert "reads ansible_x, which is a fact of" in options


@pytest.mark.parametrize("facts", [{}, {"ansible_address": "no/address"}, {"ansible_address": {}}])
def test_invalid_source_host_address_does_not_invalidate_access_spec(build_play, facts):
    source = {"path": "/p", "host": "b", "server_host": "{{ hostvars.b.ansible_address }}"}
    options = build_play({"distribute_sources": [source]}, facts={"b": facts}).read_options()
    assert "server_host" in options.errors[0]
    assert "server_host" not in options.sources[0]
    assert (options.targets, len(options.grants)) == ([], 1)


@pytest.mark.parametrize(
    "keys",
    [
        {"contexts": ["{{ ansible_user_id }}"]},
        {"sources": [{"path": "/{{ ansible_user_id }}", "share": True}]},
        {"state": "{{ 'absent' if ansible_user_id == 'x' else 'present' }}"},
    ],
)
def test_fact_cannot_select_target_content(build_play, keys):
    options = build_play({"distribute_targets": [{"owner": "ben", **keys}]}, facts=HOSTILE_FACTS).read_options()
    assert options.targets == []
    assert "reads ansible_user_id" in options.errors[0]


@pytest.mark.parametrize("is_named", [False, True])
def test_controller_environment_excludes_facts(build_play, is_named):
    environment = {
        "PATH": "{{ ansible_env.PATH }}:/bin",
        "WHO": "{{ who }}",
        "AWS_PROFILE": "{{ profile }}",
        "RETRIES": 3,
    }
    play = build_play(
        {"profile": "shop", "who": "ben", "given": environment},
        facts={"a": {"ansible_env": {"PATH": "/theirs"}, "who": "ana"}},
        play={"environment": "{{ given }}" if is_named else environment},
    )
    assert play.read_options().controller.environment == {"AWS_PROFILE": "shop", "RETRIES": "3"}
