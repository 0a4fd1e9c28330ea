---
breaking_changes:
  - >-
    credentials lookup - in a task that runs on the controller, ``KUBECONFIG`` and ``K8S_AUTH_*`` in the task's
    ``environment`` now select the cluster. If a play sets one for other tasks only, move it to those tasks.
  - >-
    user, config and the distribute role - a client certificate or key that does not match the entry's other half is
    refused over a valid pair. Rotate both in one task. Test fixtures that overwrite a valid certificate, key or JWT with
    a dummy value must remove the entry first.
  - >-
    distribute role - where several contexts lead to one cluster, a grant fails and its binding is removed if no context
    that it names has a credential that may bind its role. Before upgrading, add a context with such a credential to the
    grant. ``--check`` shows the grants that are affected.
  - >-
    Exec plugins and commands - child processes are killed when the program exits. Start a background process that must
    outlive it with ``setsid``.
  - >-
    Errors and warnings are reworded. A playbook that matches on the text of ``msg`` must be checked. Result keys and the
    lines of ``summary``, ``access`` and ``changes`` are unchanged.
