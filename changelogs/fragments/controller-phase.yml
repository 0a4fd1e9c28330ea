---
security_fixes:
  - distribute role - with ``check_mode`` set for only some hosts, the other hosts now reconcile the clusters, so a dropped person loses their ServiceAccount.
bugfixes:
  - distribute role - ``distribute_resend`` applies from the variables of any host in the run, and not only of the host whose worker comes first.
  - distribute role - requests to clusters use the ``distribute_timeout`` and the ``environment`` of the play's first host, whichever worker makes them.
