"""Model test: two sets and a user with the real kubectl edit one kubeconfig in a seeded random order."""

from __future__ import annotations

import base64
import itertools
import os
import random
import re

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.deliveries import build_bundle, copy_entry, deliver_sources
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pki import encode_base64

KINDS = ("cluster", "user", "context")
SEEDS = range(int(os.environ.get("KIT_MODEL_SEEDS", "8")))
STEP_COUNT = 90


class Source:
    """A source whose token and CA encode the id of their cluster."""

    def __init__(self, name, counter, suffixes=("",)):
        self.id = self.name = name
        self.previous_name = ""
        self.suffixes = suffixes  # of its contexts, which share one user
        self.counter = counter
        self.rebuild()

    def rebuild(self):
        self.cluster = next(self.counter)
        self.move()
        self.rotate()

    def move(self):
        self.server = f"https://host{next(self.counter)}.test"

    def rotate(self):
        self.token = f"delivered-for{self.cluster}-{next(self.counter)}-end"

    def build_bundle(self):
        names = [self.name + suffix for suffix in self.suffixes]
        cluster = {"server": self.server, "certificate-authority-data": encode_base64(f"for{self.cluster}-ca")}
        contexts = {name: {"cluster": name, "user": self.name} for name in names}
        content = build_document(dict.fromkeys(names, cluster), {self.name: {"token": self.token}}, contexts, names[0])
        return build_bundle(self.id, content, **({"previous_name": self.previous_name} if self.previous_name else {}))


class ExpectedContext:
    """The expected state of one delivered context."""

    def __init__(self, name):
        self.name = name
        self.namespace = None
        self.sets = set()


class OwnershipModel:
    def __init__(self, seed, files):
        self.rng = random.Random(seed)
        self.files = files
        self.counter = itertools.count()
        self.sources = [Source(name, self.counter) for name in ("edge", "lab", "solo")]
        self.sources.append(Source("twin", self.counter, ("-dev", "-prod")))
        self.grants = {
            "platform": {("edge", ""), ("solo", ""), ("twin", "-dev"), ("twin", "-prod")},
            "ci": {("edge", "")},
        }
        self.delivered = {}  # by source id and suffix
        self.tokens = {name: {} for name in self.grants}  # the tokens that each set may have in the file, by source id
        self.unmanaged = {kind: {} for kind in KINDS}  # the unmanaged fields that must be preserved
        self.log = []
        for number, path in enumerate(files):
            write_file(path, build_kubeconfig(f"own{number}"))
            for kind in KINDS:
                self.unmanaged[kind][f"own{number}"] = build_kubeconfig(f"own{number}")[f"{kind}s"][0][kind]

    def read_state(self):
        state = {**{kind: {} for kind in KINDS}, "current": ""}
        for path in reversed(self.files):
            content = yaml.load(path.read_text(), yaml.CSafeLoader)
            state["current"] = content.get("current-context") or state["current"]
            for kind in KINDS:
                state[kind].update({item["name"]: item[kind] for item in content[f"{kind}s"] or ()})
        return state

    def run_kubectl(self, *arguments):
        self.log.append(arguments)
        run_kubectl(self.files, "config", *arguments)

    def generate_name(self):
        return f"mine{next(self.counter)}"

    def run_step(self):
        [action] = self.rng.choices(
            [self.run_delivery, self.change_source, self.change_grant, self.run_user_action], [8, 3, 3, 6]
        )
        action()

    # Actions of the platform team

    def change_source(self):
        source = self.rng.choice(self.sources)
        change = self.rng.choice(["rotate", "rotate", "move", "rebuild", "rename"])
        self.log.append((change, source.id))
        if change != "rename":
            getattr(source, change)()
        elif source.id == "solo" and not source.previous_name:
            source.previous_name, source.name = source.name, "single"

    def change_grant(self):
        name, source = self.rng.choice(sorted(self.grants)), self.rng.choice(self.sources)
        if source.id != "solo" or name == "platform":
            self.grants[name] ^= {(source.id, self.rng.choice(source.suffixes))}

    def run_delivery(self):
        name = self.rng.choice(sorted(self.grants))
        unavailable = [source.id for source in self.sources if self.rng.random() < 0.12]
        names = {(source.id, suffix): source.name + suffix for source in self.sources for suffix in source.suffixes}
        granted = {key: names[key] for key in sorted(self.grants[name])}
        # While a renamed source is unavailable, its context still has the previous name.
        select = [*granted.values(), *(key[0] for key in granted if key[0] in unavailable and not key[1])]
        plan = {
            "managed_by": name,
            "select": select,
            "unavailable_source_ids": unavailable,
            "allow_partial": self.rng.random() < 0.8,
        }
        plan["on_conflict"] = self.rng.choice(["fail", "fail", "keep"])
        before = self.read_state()
        bundles = [source.build_bundle() for source in self.sources if source.id not in unavailable]
        self.log.append(plan)
        result = deliver_sources(self.files, *bundles, **plan)
        self.log.append(result.get("msg"))
        if result.get("failed") and not plan["allow_partial"]:
            assert not result["changed"]
            return
        assert bool(result.get("failed")) <= any(result["kept"].values())
        after = self.read_state()
        current = self.expect_contexts(name, granted, unavailable, result["kept"]["contexts"], before["current"], after)
        self.expect_tokens(name, granted, unavailable, result["kept"]["users"], after)
        assert not before["current"] or after["current"] == current
        self.check_invariants(after)

    def expect_contexts(self, name, granted, unavailable, conflicts, current, after):
        """Update the expected contexts, and return the expected current context."""
        for key, source_name in granted.items():
            if key[0] not in unavailable and source_name not in conflicts:
                self.delivered.setdefault(key, ExpectedContext(source_name)).sets.add(name)
        for key, context in list(self.delivered.items()):
            if key not in granted:
                context.sets.discard(name)
            if not context.sets:
                assert context.name not in after["context"]
                current = "" if current == context.name else current
                del self.delivered[key]
            elif context.name == "solo" and "solo" not in after["context"]:
                current = "single" if current == "solo" else current
                context.name = "single"
        return current

    def expect_tokens(self, name, granted, unavailable, conflicts, after):
        allowed = self.tokens[name]
        for source in self.sources:
            if not any(key[0] == source.id for key in granted):
                allowed.pop(source.id, None)
            elif source.id not in unavailable and source.name not in conflicts:
                assert after["user"][source.name]["token"] == source.token
                allowed[source.id] = source.token

    def check_invariants(self, state):
        for kind in KINDS:
            for name, fields in self.unmanaged[kind].items():
                body = {key: state[kind][name].get(key) for key in fields}
                assert body == fields or body == {
                    key: "single" if value == "solo" else value for key, value in fields.items()
                }
        for context in self.delivered.values():
            assert state["context"][context.name].get("namespace") == context.namespace
        assert set(state["context"]) == {
            *self.unmanaged["context"],
            *(context.name for context in self.delivered.values()),
        }
        stored_tokens = {
            token for path in self.files for token in re.findall(r"delivered-[\w-]+-end", path.read_text())
        }
        assert stored_tokens <= {token for tokens in self.tokens.values() for token in tokens.values()}
        for name, context in state["context"].items():
            token = state["user"].get(context["user"], {}).get("token", "")
            cluster = self.get_cluster_id(state, context)
            assert not (cluster and "-for" in token) or f"-{cluster}-" in token, name

    @staticmethod
    def get_cluster_id(state, context):
        authority = state["cluster"].get(context["cluster"], {}).get("certificate-authority-data", "")
        return base64.b64decode(authority).decode().removesuffix("-ca")

    # Actions of the kubeconfig's user

    def run_user_action(self):
        state = self.read_state()
        actions = [self.use_context, self.create_conflicting_user, self.delete_unmanaged_context]
        context = self.rng.choice(list(self.delivered.values()) or [None])
        if context and not self.has_unprocessed_copy(state, context):
            actions += [self.rename_context, self.choose_namespace, self.delete_delivered_context, self.copy_context]
            body = state["context"][context.name]
            if body["cluster"] in state["cluster"] and "extensions" in state["user"].get(body["user"], {}):
                actions += [self.rename_context, self.add_own_login, self.add_derived_context, self.copy_user]
        self.rng.choice(actions)(state, context)

    def has_unprocessed_copy(self, state, context):
        """Before the set's next run, a copy is indistinguishable from a renamed original."""
        marker = state["context"][context.name]["extensions"]
        return any(state["context"][name].get("extensions") == marker for name in self.unmanaged["context"])

    def use_context(self, state, _context):
        self.run_kubectl("use-context", self.rng.choice(sorted(state["context"])))

    def rename_context(self, _state, context):
        old, context.name = context.name, self.generate_name()
        self.run_kubectl("rename-context", old, context.name)

    def choose_namespace(self, _state, context):
        context.namespace = self.generate_name()
        self.run_kubectl("set-context", context.name, f"--namespace={context.namespace}")

    def delete_delivered_context(self, state, context):
        self.delete_context(state, context.name)
        self.delivered = {key: candidate for key, candidate in self.delivered.items() if candidate is not context}

    def delete_unmanaged_context(self, state, _context):
        name = self.rng.choice(sorted(self.unmanaged["context"]))
        if not name.startswith("own"):
            self.delete_context(state, name)
            del self.unmanaged["context"][name]

    def delete_context(self, state, name):
        if state["current"] == name:
            self.run_kubectl("use-context", "own0")
        self.run_kubectl("delete-context", name)

    def add_context(self, cluster, user):
        name = self.generate_name()
        self.run_kubectl("set-context", name, f"--cluster={cluster}", f"--user={user}")
        self.unmanaged["context"][name] = {"cluster": cluster, "user": user}

    def set_token(self, user, cluster):
        self.unmanaged["user"][user] = {"token": f"own-{cluster}-{user}"}
        self.run_kubectl("set-credentials", user, f"--token=own-{cluster}-{user}")

    def add_own_login(self, state, context):
        user, body = self.generate_name(), state["context"][context.name]
        self.set_token(user, self.get_cluster_id(state, body))
        self.add_context(body["cluster"], user)

    def add_derived_context(self, state, context):
        body = state["context"][context.name]
        self.add_context(body["cluster"], body["user"])

    def create_conflicting_user(self, state, _context):
        if "lab" not in state["user"] and not any(body["user"] == "lab" for body in state["context"].values()):
            self.set_token("lab", "elsewhere")

    def copy_user(self, state, context):
        name, body = self.generate_name(), state["context"][context.name]
        self.log.append(("copy user", body["user"], name))
        copy_entry(self.files[0], "user", body["user"], name, **{"as": name})
        self.unmanaged["user"][name] = {"as": name}
        if self.rng.random() < 0.5:
            self.set_token(name, self.get_cluster_id(state, body))
        self.add_context(body["cluster"], name)

    def copy_context(self, state, context):
        if not context.name.startswith("mine"):
            name = self.generate_name()
            self.log.append(("copy context", context.name, name))
            copy_entry(self.files[0], "context", context.name, name, namespace=name)
            self.unmanaged["context"][name] = {"namespace": name, "user": state["context"][context.name]["user"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_ownership_invariants_hold_in_random_order(plugin_runner, monkeypatch, seed):
    files = [plugin_runner.path, plugin_runner.directory / "second"][: 1 + seed % 2]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    model = OwnershipModel(seed, files)
    try:
        for _step in range(STEP_COUNT):
            model.run_step()
    finally:
        print(*model.log, sep="\n")  # shown only for a failure
    kubeconfig, state = get_kubectl_view(files), model.read_state()
    assert {kind: set(kubeconfig[f"{kind}s"]) for kind in KINDS} == {kind: set(state[kind]) for kind in KINDS}
