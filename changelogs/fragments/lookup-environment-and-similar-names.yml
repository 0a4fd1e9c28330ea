bugfixes:
  - credentials lookup - where a task runs on the controller, its ``environment`` now outranks the controller's own, also for exec
    plugins. Before, the lookup ignored a play's ``KUBECONFIG`` and could return another cluster's credentials.
  - distribute role, access - a granted or revoked name that differs from an existing person's only in Unicode normalization form
    is now an error. Before, such a grant could remove the existing person.
