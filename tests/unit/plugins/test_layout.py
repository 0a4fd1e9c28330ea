"""The import rules that CONTRIBUTING.md describes."""

from __future__ import annotations

import ast
import graphlib
import re

from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT

PLUGINS = ROOT / "plugins"
DISTRIBUTE = PLUGINS / "plugin_utils" / "_distribute"
UTILITY_FILES = sorted(PLUGINS.glob("*_utils/**/*.py"))

# A package imports only itself and packages of lower layers.
LAYERS = [
    {"_errors", "_limits", "_text", "_launcher"},
    {"_threads", "_pki"},
    {"_kubeconfig"},
    {"_yaml", "_fs", "_http", "_specs"},
    {"_auth", "_rbac", "_sources"},
    {"_merge", "_access_review"},
    {"_targets"},
    {"_inspect"},
    {"_tasks"},
    {"_ansible"},
    {"_options"},
    {"_source_readers", "_render"},
    {"_actions", "_lookup", "_filters", "_audit", "_distribute"},
    {"_review"},
]
LAYER_INDEXES = {package: index for index, layer in enumerate(LAYERS) for package in layer}

# A file of _distribute imports only files that come before it here.
DISTRIBUTE_ORDER = """
    models target_options export_options options variables access_spec credentials sources connections cluster_identity
    cluster_discovery token_index grants reconcile token_policy token_issuer token_results selection export_job
    exported_secrets secret_export command_export exports controller_phase delivery summary report diffs plan_markdown
    plan_file gather_action deliver_action
""".split()  # noqa: SIM905
PURE_STAGES = [
    "models",
    "credentials",
    "cluster_identity",
    "grants",
    "token_policy",
    "token_results",
    "selection",
    "report",
]
IO_MODULES = re.compile(r"/(_http/(?!settings)|_fs/|_auth/|_ansible/|_source_readers/|_rbac/(api|reconciler|writer))")


def get_package(path):
    return path.relative_to(PLUGINS).with_suffix("").parts[1]


def list_imported_files(path, root_node=None):
    """Includes the imports inside functions and under TYPE_CHECKING."""
    imported_files = []
    for node in ast.walk(root_node or ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            targets = [target / alias.name for alias in node.names] if target.is_dir() else [target]
            imported_files += [target.with_suffix(".py") for target in targets]
    return imported_files


IMPORTS = {path: list_imported_files(path) for path in UTILITY_FILES}


def list_transitive_imports(paths):
    reachable_files, pending_files = set(), list(paths)
    while pending_files:
        if (path := pending_files.pop()) not in reachable_files:
            reachable_files.add(path)
            pending_files += list_imported_files(path)
    return reachable_files


def test_packages_import_only_lower_layers():
    assert set(map(get_package, UTILITY_FILES)) == set(LAYER_INDEXES)
    violations = [
        f"{path.relative_to(PLUGINS)} imports {target.relative_to(PLUGINS)}"
        for path, targets in IMPORTS.items()
        for target in targets
        if LAYER_INDEXES[get_package(target)] >= LAYER_INDEXES[get_package(path)]
        and (get_package(target) != get_package(path) or get_package(path) == "_tasks")
    ]
    assert violations == []


def test_imports_have_no_cycle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(UTILITY_FILES)  # raises CycleError


def test_distribute_files_import_only_preceding_files():
    paths = [path for path in UTILITY_FILES if get_package(path) == "_distribute"]
    assert sorted(path.stem for path in paths) == sorted(DISTRIBUTE_ORDER)
    violations = [
        f"{path.stem} imports {target.stem}"
        for path in paths
        for target in IMPORTS[path]
        if target in paths and DISTRIBUTE_ORDER.index(target.stem) >= DISTRIBUTE_ORDER.index(path.stem)
    ]
    assert violations == []


def test_pure_stages_import_no_io():
    stage_files = list_transitive_imports(DISTRIBUTE / f"{name}.py" for name in PURE_STAGES)
    violations = [
        f"{path.stem} imports {target.relative_to(PLUGINS)}"
        for path in stage_files
        if path.parent == DISTRIBUTE
        for target in IMPORTS[path]
        if IO_MODULES.search(str(target))
    ]
    assert violations == []


def test_report_has_one_importer():
    assert [path.stem for path, targets in IMPORTS.items() if DISTRIBUTE / "report.py" in targets] == ["deliver_action"]


def test_plugin_utils_imports_at_module_level():
    """Ansible loads an action before it forks, but a lookup in every worker, so the lookup may defer imports."""
    violations = [
        f"{path.relative_to(PLUGINS)}: {node.name}"
        for path in PLUGINS.glob("plugin_utils/**/*.py")
        if get_package(path) != "_lookup"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef) and list_imported_files(path, node)
    ]
    assert violations == []


def test_module_utils_files_are_reachable_from_hosts():
    entry_points = [*PLUGINS.glob("modules/*.py"), *PLUGINS.glob("module_utils/_tasks/*.py")]
    reachable_files = list_transitive_imports([*entry_points, PLUGINS / "module_utils" / "_launcher.py"])
    assert set(PLUGINS.glob("module_utils/**/*.py")) - reachable_files == set()


def test_private_ansible_names_are_used_in_one_package():
    """Besides `_loader` and `_templar`, which Ansible documents for plugins."""
    private_name = re.compile(
        r"\._(task|connection|play_context|display|shared_loader_obj|execute_module|low_level_\w+|parent|uuid)\b"
        r"|\bansible[\w.]*\._\w+|^from ansible[\w.]* import _",
        re.MULTILINE,
    )
    paths = [path for path in PLUGINS.rglob("*.py") if private_name.search(path.read_text())]
    assert {path.relative_to(PLUGINS).parts[:2] for path in paths} == {("plugin_utils", "_ansible")}


def test_code_map_names_every_package():
    text = (ROOT / "CONTRIBUTING.md").read_text()
    assert [package for package in LAYER_INDEXES if f"`{package}`" not in text] == []
