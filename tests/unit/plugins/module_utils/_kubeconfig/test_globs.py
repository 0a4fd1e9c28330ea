from __future__ import annotations

import random
from fnmatch import fnmatchcase

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._kubeconfig import paths


@pytest.mark.parametrize("pattern_count", [20, 3000])
def test_matches_agree_with_fnmatch(pattern_count):
    rng = random.Random(pattern_count)
    names = sorted({"".join(rng.choices("abcdefgh[]!", k=rng.randint(0, 6))) for _index in range(60)})
    patterns = ["".join(rng.choices("abcdefgh***?[]!", k=rng.randint(1, 5))) for _index in range(pattern_count)]
    for pattern, matches in paths.match_patterns(names, patterns).items():
        assert matches == ([pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)])


@pytest.mark.parametrize("template", ["*/c{}-*", "arn:aws:eks:*:cluster/c{}-?", "*c{}-[a-z]"])
def test_glob_is_compared_only_with_candidate_names(monkeypatch, template):
    match_calls = []
    monkeypatch.setattr(paths, "fnmatchcase", lambda name, glob: match_calls.append(glob) or fnmatchcase(name, glob))
    names = [f"arn:aws:eks:eu:cluster/c{number}-x" for number in range(1000)]
    matches = paths.match_patterns(names, [template.format(number) for number in range(1000)])
    assert list(matches.values()) == [[name] for name in names]
    assert len(match_calls) == 1000
