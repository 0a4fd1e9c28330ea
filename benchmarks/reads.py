"""The lookup, info and the filters."""

from __future__ import annotations

from typing import Any

import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, write_file
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, encode_base64
from cryptography.hazmat.primitives.asymmetric import rsa

from .measure import AS_MODULE, Task, format_ratio, measure_medians, print_heading, print_row


def _write_rsa_kubeconfig(controller: Any, context_count: int, *, token: bool = False) -> str:
    """Use real RSA certificates, because these plugins parse them. All are distinct, to prevent cache hits."""
    key = rsa.generate_private_key(65537, 2048)
    authorities = {f"c{number}": Authority(f"ca{number}", shared_key=key) for number in range(context_count)}
    content = build_document(
        {
            name: {
                "server": f"https://{name}.example.invalid",
                "certificate-authority-data": encode_base64(authority.certificate),
            }
            for name, authority in authorities.items()
        },
        {
            name: {"token": "t" * 900} if token else authority.build_certificate_user(name)
            for name, authority in authorities.items()
        },
        {name: {"cluster": name, "user": name} for name in authorities},
        "c0",
    )
    return str(
        write_file(
            controller.directory / f"config-{context_count}-{token}", yaml.dump(content, Dumper=yaml.CSafeDumper)
        )
    )


def _build_expression_task(expression: str) -> Task:
    return {"set_fact": {"value": "{{ " + expression + " }}"}}


def benchmark_lookup(controller: Any) -> None:
    """Seconds that the lookup adds to a task, in a play that uses nothing else of the collection."""
    token, certificate, large = (
        _write_rsa_kubeconfig(controller, 3, token=True),
        _write_rsa_kubeconfig(controller, 3),
        _write_rsa_kubeconfig(controller, 200),
    )
    call = "lookup('kubeconfig.kit.credentials', {}, kubeconfig='{}').server"
    loop = {"loop": [f"c{number}" for number in range(200)]}
    tasks = {
        "ping": {"ping": {}},
        "bare": _build_expression_task("1"),
        "token": _build_expression_task(call.format("'c1'", token)),
        "certificate": _build_expression_task(call.format("'c1'", certificate)),
        "bare loop": _build_expression_task("item") | loop,
        "loop": _build_expression_task(call.format("item", large)) | loop,
    }
    task_builders = {name: lambda _round_index, task=task: task for name, task in tasks.items()}
    durations = measure_medians(controller, task_builders, 11)  # type: ignore[arg-type]
    print_heading("call", "seconds", "share of a ping")
    for name in ("token", "certificate"):
        print_row(
            f"3 contexts, {name}",
            durations[name] - durations["bare"],
            format_ratio(durations[name] - durations["bare"], durations["ping"]),
        )
    item_seconds = (durations["loop"] - durations["bare loop"]) / 200
    print_row("each item of a loop over 200 contexts", item_seconds, format_ratio(item_seconds, durations["ping"]))


def benchmark_info_and_filters(controller: Any) -> None:
    """Seconds per task. Each filter task includes the file lookup that feeds it."""
    filters = ("parse", "render", "select(['c1*'])", "rename(prefix='p')", "merge(lookup('file', path))", "redact")
    tasks = {
        "kubectl config view": {"command": "kubectl --kubeconfig {{ path }} config view -o json"},
        "info, module": {"kubeconfig.kit.info": {"path": "{{ path }}"}} | AS_MODULE,
        "info, in process": {"kubeconfig.kit.info": {"path": "{{ path }}"}},
        "from_yaml": _build_expression_task("lookup('file', path) | from_yaml | length"),
        **{
            filter_call.partition("(")[0]: _build_expression_task(
                f"lookup('file', path) | kubeconfig.kit.{filter_call} | length"
            )
            for filter_call in filters
        },
    }
    print_heading("contexts", *tasks)
    for context_count in (3, 100, 1000):
        variants: dict[str, Any] = {name: lambda _round_index, task=task: task for name, task in tasks.items()}
        print_row(
            context_count,
            *measure_medians(
                controller, variants, 5, vars={"path": _write_rsa_kubeconfig(controller, context_count)}
            ).values(),
        )
