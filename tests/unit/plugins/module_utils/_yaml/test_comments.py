"""Comment preservation in YAML edits."""

from __future__ import annotations

import copy
import random
import re

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._yaml.document import ParsedKubeconfig

pytestmark = pytest.mark.usefixtures("yaml_parser")


def edit_yaml(text, change):
    parsed = ParsedKubeconfig(text.encode(), "file")
    document = copy.deepcopy(parsed.document)
    change(document)
    data, result = parsed.apply_document(document)
    assert not result.list_warnings()
    return data.decode()


def replace_lists(text, **lists):
    return edit_yaml(text, lambda document: document.update(lists))


ARGS = "args:\n# why\n- --a # first\n- x # second\n- --b # third\n- y1 # fourth\n"


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("--a y1 --b y1", ARGS.replace("- x", "- y1")),
        ("--c x --b z", ARGS.replace("--a", "--c").replace("y1", "z")),
        ("--a x new --b y1", ARGS.replace("- --b", "- new\n- --b")),
        ("new --a x --b y1", ARGS.replace("# why", "- new\n# why")),
        ("--a x --a z --b y1", ARGS.replace("- --b", "- --a\n- z\n- --b")),
        ("--b y1", "args:\n- --b # third\n- y1 # fourth\n"),
        ("--b y1 --a x", "args:\n- --b # third\n- y1 # fourth\n# why\n- --a # first\n- x # second\n"),
    ],
)
def test_list_items_retain_comments(args, expected):
    assert replace_lists(ARGS, args=args.split()) == expected


def test_flow_list_comments_move_to_list_start():
    text = "args: [ # why\n  'a # text', # first\n  b] # last\nkind: Config\n"
    assert replace_lists(text, args=["c"]) == "args: # why\n  # first # last\n- c\nkind: Config\n"


@pytest.mark.parametrize("scalar", ["|+\n    text\n\n\n", "|+\n\n", ">+\n    text\n\n", "|\n    text\n    # text\n"])
def test_entry_is_added_and_removed_after_block_scalar(scalar):
    text = f"users: # mine\n- name: a # first\n  note: {scalar}"
    added = edit_yaml(text, lambda document: document["users"].append({"name": "b"}))
    assert added == text + "- name: b\n"
    assert edit_yaml(added, lambda document: document["users"].pop()) == text


@pytest.mark.parametrize("scalar", ["|+\n    text\n", "|\n    text"])
def test_edit_adjacent_to_block_scalar_preserves_comments(scalar):
    text = f"users: # mine\n- name: a # first\n  note: {scalar}" + ("- name: b\n\n" if "+" in scalar else "")
    result = edit_yaml(text, lambda document: document.update(users=[document["users"][0], {"name": "c", "x": 1}]))
    assert re.findall("#.*", result) == ["# mine", "# first"]


ENTRIES = """\
# the file
users: # the list
# about a
- name: a
  user:
    # inside a
    token: a # beside a
    # token: OLD of a
#   password: OLD of a

# - name: parked
#   args:
#   - last
# about b
- name: b
  user: {token: b}

  # about c
- name: c
  user:
    token: c

    # token: OLD of c

# the end of the list
kind: Config
"""


@pytest.mark.parametrize("names", ["a", "b", "c", "ab", "ac", "bc", "abc"])
def test_removal_deletes_only_comments_of_entry(names):
    users = [user for user in ParsedKubeconfig(ENTRIES.encode(), "file").document["users"] if user["name"] not in names]
    result = replace_lists(ENTRIES, users=users)
    assert re.findall("#.*", result) == [
        comment for comment in re.findall("#.*", ENTRIES) if comment[-2:].strip() not in names
    ]


def test_new_entry_neither_splits_nor_inherits_comments():
    text = "users:\n# about a\n- name: a\n  user:\n    token: a\n    # token: OLD\n# the end\n"
    new = {"name": "b", "user": {"token": "b"}}
    written = "- name: b\n  user:\n    token: b\n# the end\n"
    assert edit_yaml(text, lambda document: document["users"].append(new)) == text.replace("# the end\n", written)
    assert replace_lists(text, users=[new]) == "users:\n" + written


def test_last_entry_retains_comments_on_rename_with_update():
    text = "contexts:\n# about it\n- name: a\n  context:\n    cluster: c # mine\n    user: u\n"
    renamed = {"name": "b", "context": {"cluster": "c", "user": "u", "namespace": "web"}}
    assert replace_lists(text, contexts=[renamed]) == text.replace("name: a", "name: b") + "    namespace: web\n"


ANCHORS = """\
users: # 1
- name: a
  user: &shared # 2
    token: t # 3
- name: b # 4
  user: *shared # 5
- name: c
  user:
    <<: *shared
    as: me # 6
"""


@pytest.mark.parametrize(
    ("change", "expected_comments"),
    [
        (lambda users: users[0]["user"].update(token="new"), "123456"),
        (lambda users: users[1]["user"].update(token="new"), "123456"),
        (lambda users: users[2]["user"].update(token="new"), "123456"),
        (lambda users: users[2]["user"].pop("token"), "123456"),
        (lambda users: users.pop(0), "1456"),
    ],
    ids=["the anchor's value", "an alias", "a merged key", "a merged key removed", "the anchor removed"],
)
def test_anchor_edits_preserve_comments(change, expected_comments):
    assert (
        "".join(re.findall(r"# (\d)", edit_yaml(ANCHORS, lambda document: change(document["users"]))))
        == expected_comments
    )


@pytest.mark.parametrize(
    ("text", "loses_comments"),
    [
        ("{x: {a: 1}, # why\n kind: Config}", True),
        ("x:\n  y: 1 # why\nkind: Config\n", True),
        ('# above\n{"x": {"a": "b # text"}, "kind": "Config"} # below\n', False),
    ],
    ids=["flow style throughout", "non-string key", "JSON"],
)
def test_lost_comments_are_reported(text, loses_comments):
    _data, result = ParsedKubeconfig(text.encode(), "file").apply_document({"x": {"true": 2}, "kind": "Config"})
    assert ["file lost comments" in warning for warning in result.list_warnings()] == [True] * loses_comments


SCALARS = ["a{n}", "b c{n}", "'q # r{n}'", '"s\n{pad}t{n}"', "u\n{pad}v{n}", "{n}", "[w{n}, {{x: z}}]", "!t é{n}"]
SCALARS += ["|\n{pad}l{n}\n{pad}# m", "|+\n{pad}k{n}\n", ">-\n{pad}f{n}"]


def generate_commented_yaml(rng, column, depth, lines):
    """Append random block YAML in mixed styles to `lines`. Every comment has the form `# cN`."""
    is_list = depth > 0 and rng.random() < 0.5
    for number in range(rng.randint(1, 3)):
        if rng.random() < 0.3:
            lines.append(rng.choice(["\n", ""]) + " " * column + f"# c{len(lines)}")
        prefix = " " * column + ("-" if is_list else f"k{number}:")
        comment = rng.choice(["", f"  # c{len(lines)}"])
        if depth < 3 and rng.random() < 0.5:
            lines.append(prefix + comment)
            child_index = len(lines)
            generate_commented_yaml(rng, column + rng.choice([2, 4]), depth + 1, lines)
            if is_list and not comment and lines[child_index].lstrip(" ").startswith("k"):
                lines[child_index - 1 : child_index + 1] = ["", prefix + lines[child_index][len(prefix) :]]
        else:
            scalar = rng.choice(SCALARS if is_list else [*SCALARS, "", "[]"])
            scalar = scalar.format(pad=" " * (column + 2), n=len(lines))
            value = scalar.replace("\n", comment + "\n", 1) if scalar[:1] in ("|", ">") else scalar + comment
            lines.append(f"{prefix} {value}")
    return lines


def mutate_value(rng, value, allow_removal):
    """Return `value` with new scalars, keys and items. With `allow_removal`, also remove some."""
    new_value = rng.choice(["new", "two\nlines", False, {}, ["new"], {"new": {"a": 1}}])
    if not (value and isinstance(value, (dict, list))):
        return new_value if rng.random() < 0.3 else value
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    retained = {key: item for key, item in pairs if not (allow_removal and rng.random() < 0.2)}
    if isinstance(value, list) and len(retained) < len(value):
        return list(retained.values())  # with other changes too, the removed item would be ambiguous
    retained = {key: mutate_value(rng, item, allow_removal) for key, item in retained.items()}
    if rng.random() < 0.3:
        retained["added"] = new_value
    return retained if isinstance(value, dict) else list(retained.values())


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_preserve_unrelated_comments(seed):
    rng = random.Random(seed)
    for _iteration in range(150):
        text = "# c0\n" + "\n".join(generate_commented_yaml(rng, 0, 0, [""])) + rng.choice(["", "\n", "\n---\n"])
        parsed = ParsedKubeconfig(text.encode(), "file")
        allow_removal = rng.random() < 0.4
        data, result = parsed.apply_document({**mutate_value(rng, parsed.document, allow_removal), "kind": "Config"})
        before, after = (sorted(re.findall(r"# c\d+", content)) for content in (text, data.decode()))
        assert not result.list_warnings(), text
        assert set(after) <= set(before) if allow_removal else after == before, (text, data.decode())
