---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Add, update or remove a cluster in a kubeconfig
        name: cluster
        namespace: ''
      - description: Merge kubeconfigs and change many entries at once
        name: config
        namespace: ''
      - description: Add, update, rename or remove a context in a kubeconfig
        name: context
        namespace: ''
      - description: Describe a kubeconfig, its problems and what expires
        name: info
        namespace: ''
      - description: Add, update or remove a user in a kubeconfig
        name: user
        namespace: ''
    objects:
      role:
        - description: Gather kubeconfigs and give each account its own contexts
          name: distribute
          namespace: null
    plugins:
      filter:
        - description: Merge kubeconfigs
          name: merge
          namespace: null
        - description: Read a kubeconfig as kubectl does
          name: parse
          namespace: null
        - description: Hide the secrets in a kubeconfig
          name: redact
          namespace: null
        - description: Rename the entries of a kubeconfig
          name: rename
          namespace: null
        - description: Write a kubeconfig as YAML that kubectl reads back the same
          name: render
          namespace: null
        - description: Keep some contexts of a kubeconfig
          name: select
          namespace: null
      lookup:
        - description: Resolve Kubernetes credentials as kubectl does
          name: credentials
          namespace: null
    release_date: '2027-01-02'
  2.0.0:
    changes:
      breaking_changes:
        - A file of which kubectl silently ignores a part is no longer edited or taken
          as a source. That is a file whose first line is indented further than the
          rest, one with text after JSON's last brace, or one indented with no-break
          spaces. Correct the line that the message names.
        - A task never marks or prunes a file that is one of its sources, and writes
          it only if ``path`` names it. To merge other files into a source, set ``path``
          to it.
        - A variable in ``path`` that is empty or not set is an error, as is one such
          as ``$XDG_CONFIG_HOME`` whose value is root's while ``owner`` is another
          account. Start the path with ``~/``, or write it out.
        - An empty ``distribute_sources``, or an empty ``sources`` with ``prune``,
          is an error. To remove all that a set installed, give each target ``state=absent``,
          or leave ``sources`` out of the ``config`` task.
        - Null or empty text is an error for ``path``, ``owner``, ``state``, ``select``,
          ``contexts``, ``managed_by``, ``sources``, ``distribute_targets``, ``distribute_prune``
          and a source's ``host``, ``name`` and ``remote_src``. Null is an error for
          a source's ``prefix``, ``server`` and ``server_host``, and for the lists
          of ``config``. Leave the option out, or use ``default(omit)``.
        - With ``owner``, ``$HOME``, ``$USER`` and ``$LOGNAME`` in ``path`` now stand
          for that account and not for root, and a path that would give one account's
          ``~/.kube/config`` to another is refused. If a playbook had ``owner`` with
          ``$HOME``, check who owns root's kubeconfig and what is in it.
        - config, distribute role - after one set changes an entry that two share,
          it is a conflict for the other until that offers the same. Update both sets'
          sources, or give them different names or prefixes.
        - config, distribute role - where a cluster's server and CA both change and
          the person uses their own credential with it, the task fails instead of
          sending that credential to the new server. Remove or change the context
          that the message names.
        - credentials lookup - ``format='k8s'`` adds proxy arguments where the cluster
          has a ``proxy-url``, or a loopback server would go to a proxy. The helm
          modules reject those, so give them ``format='helm'``.
        - credentials lookup - ``format='k8s'`` refuses a SOCKS proxy with a login,
          which older Python clients bypassed in silence. Run kubectl with ``format='path'``.
        - credentials lookup - ``format='k8s'`` refuses a context that impersonates.
          If no ``k8s_exec`` or ``k8s_cp`` task gets the result, add ``allow_impersonation_bypass=true``.
        - distribute playbook - a host without ``distribute_targets`` gets nothing.
          To give it the connecting user's file as before, name it in ``-e distribute_hosts=...``,
          or set its ``distribute_targets`` to ``[{}]``.
        - distribute role - a ``host`` source is refused where the connection is local
          only because of the play or the command line. Take ``connection=local``
          off the play, or set ``ansible_connection`` for that host in the inventory.
        - distribute role - the default target is always ``~/.kube/config``, and never
          the ``KUBECONFIG`` list. To write another file, give it as the target's
          ``path``.
        - distribute role - under ``serial`` a source is read once and not once for
          each batch, and under ``free`` a source that cannot be read also stops hosts
          that do not list it. To read sources again between batches, use a play for
          each.
        - info - ``verify`` gives the status ``skipped``, in place of ``unusable``,
          to a context whose exec plugin may not run or whose OIDC token needs a refresh.
          ``ok`` is still false. A playbook that looks for ``unusable`` to find these
          must look for ``skipped``.
        - info - a playbook that requires ``problems`` to be empty may now meet the
          new codes. Clean the file with ``tidy``, or pass over them with ``rejectattr('code',
          'in', ['orphan', 'duplicate-context', 'nameless', 'no-current-context'])``.
        - info - the ``verify`` status ``unreachable`` now means that nothing answered
          at all, and ``unsupported`` that the answer was not that of Kubernetes 1.27
          or later. The other failures that had these names are now ``proxy``, ``tls``,
          ``unavailable`` (429 and 5xx) and ``redirected``. If a playbook compares
          the status with either old name, add the new ones or test ``verify.ok``.
        - select filter - a selected context whose cluster or user is missing is an
          error, as in ``kubectl config view --minify``. Add the entry, or leave the
          context out.
        - select filter - an empty string or null is an error. Pass ``[]`` to keep
          no context.
        - sources - a source that looks cut short, or has a second YAML document,
          is refused. A whole file with clusters and users but no contexts may need
          ``contexts`` set to ``[]``; the message says what to add. Give each document
          as a source of its own.
      bugfixes:
        - A URL with a port inside a flow mapping is read on hosts with libyaml 0.1,
          such as RHEL 8.
        - A ``~`` or a variable in ``KUBECONFIG``, as a task's ``environment`` leaves
          it, is expanded. The file used to go to a folder called ``~``.
        - A file with too many values is refused at once, also on a host without libyaml.
        - A file written for an ``owner`` in another account's folder can now be refreshed
          and revoked.
        - A home under NFS root squash can now be written.
        - A numeric ``owner`` or ``group`` that is too large gets a clear error.
        - A token file that is not valid UTF-8 is refused. It was embedded altered.
        - An extension name that occurs twice at the top level or in ``preferences``,
          for which kubectl rejects the file, is reported.
        - Changing one exec argument, adding an entry after a ``|+`` scalar, or editing
          a value with an anchor no longer deletes other comments.
        - On macOS, root can work for an account that is in more than 16 groups.
        - With an ``owner`` that does not exist, a ``path`` that starts with ``~``
          no longer means root's file.
        - cluster - a cluster whose stored ``server`` has no scheme can be edited.
        - config - ``rename_from`` on a context that comes from a source is idempotent.
        - config - check mode fails, as the real run does, where ``current_context``
          names a context that the task prunes.
        - config, distribute role - a context that the person renamed keeps its name,
          its namespace and being current. It was deleted.
        - config, distribute role - a marked block that the person copied under another
          name is no longer pruned.
        - config, distribute role - a user that several contexts or sets share can
          be rotated, also in the run that drops one of them.
        - config, distribute role - tokens that kubectl refreshed for an OIDC provider
          are no longer overwritten with spent ones.
        - credentials lookup - a certificate file that is not UTF-8 is no longer altered
          in silence.
        - credentials lookup - a key under any ``PRIVATE KEY`` label and a CA bundle
          with one broken certificate work, and a certificate with serial 0 causes
          no warning.
        - credentials lookup - the formats ``k8s`` and ``uri`` no longer send a loopback
          server to ``HTTPS_PROXY``, and impersonate a name that is not ASCII correctly.
        - credentials lookup - with ``format='k8s'``, the CA is no longer lost when
          ``K8S_AUTH_HOST`` and the variables for a certificate and key are set.
        - credentials lookup - with ``format='k8s'``, the cluster's proxy is used
          by older Python clients too, with its login, and whatever ``NO_PROXY`` says.
        - distribute role - two spellings of one target are refused. They undid each
          other on every run.
        - info - ``verify`` accepts what kubectl does - an intermediate as the CA
          on Python 3.8 and 3.9, a CA bundle with one broken certificate, and a key
          whose PEM label does not match its encoding.
        - info - ``verify`` reaches an IPv6 server through a proxy on Python 3.8,
          sends a ``User-Agent``, and adds no port to ``Host``.
        - info - ``verify`` reads ``NO_PROXY`` as kubectl does, with CIDR ranges,
          ports, ``*.domain`` and a ``*`` within a list.
        - info - a certificate authority with the serial number 0 no longer causes
          a Python warning.
        - info - a certificate or key that is cut short or malformed is reported.
          Such a certificate used to drop out of the result, and with it its expiry.
        - info - a server with no scheme is reported as ``insecure`` plain HTTP, as
          kubectl treats it, and no longer as ``refused``.
        - info - an OIDC token that has a refresh token is no longer reported as ``expired``
          or ``expiring``.
        - info - the ``timeout`` of ``verify`` holds for the whole call, so a server
          that answers slowly cannot hold up the task.
        - merge filter - a current context that only a later input sets is kept.
        - sources - a file that was cut short no longer prunes contexts or installs
          half a key.
        - sources - with ``embed`` off, a certificate, key or token file that does
          not exist gets a warning.
        - sources, credentials lookup - a server with no scheme works as plain HTTP,
          and an entry with no name is used, both as in kubectl.
      major_changes:
        - distribute role - ``distribute_grants`` gives each person an identity of
          their own on each cluster, with the roles that you list and a token for
          each of their files. The sources' credentials then stay on the controller.
          A run renews tokens at half their lifetime, and ends at the server the access
          of anyone who is no longer listed, even while their machine is off. Nothing
          is installed in the cluster. See ``docs/access.md``.
      minor_changes:
        - A file that cannot be read is refused with the line and the likely cause,
          such as a Terraform ``<<EOT`` marker, a shell or sudo prompt, a trailing
          ``%``, a Latin-1 letter or a Secret's manifest.
        - A host whose Python is older than 3.8 is told so in one sentence.
        - A removed entry takes its own comments with it, including the heading directly
          over it. Other comments stay.
        - A task warns when it could not keep a file's comments.
        - Edits are faster and need half the memory. Files in the style that kubectl
          writes are read without PyYAML.
        - Selecting contexts with many globs takes linear time.
        - The ownership mark has a second format, which records an entry's source
          and delivered name. Existing marks stay valid, and the first run of each
          set completes them, so that run reports its entries as updated.
        - The playbook ``kubeconfig.kit.audit`` prints who holds which credentials
          across a fleet, soonest expiry first, and can write them as one HTML page.
          It replaces ``examples/expiry.yml``.
        - access - a new module for one cluster. It grants and takes back roles, ends
          the tokens of a person or a host at once, reports who has what, and removes
          all that a set made.
        - cluster, user, config, distribute role - a diff shows the subject and expiry
          of a certificate or JWT that changes.
        - config - a file that gets its first and only context has it as its current
          context, unless the task says otherwise.
        - config - a glob in ``select`` that matches no context is a warning, as it
          is in the ``select`` filter.
        - config, context - a context can be created with an empty ``user``, as for
          ``kubectl proxy``.
        - config, distribute role - a revoked cluster stays, unmarked, while a context
          of the person's own uses it.
        - config, distribute role - a source on the controller with a loopback server
          gets a warning when it goes to another host.
        - credentials lookup - a term may be a glob.
        - credentials lookup - add the format ``helm`` for the helm modules of kubernetes.core,
          and ``path`` for kubectl and other programs.
        - credentials lookup - every argument is documented as an option, and looking
          up a certificate is faster.
        - distribute role - ``distribute_exclusive`` also takes the set's entries
          from every account on the host that is no target.
        - distribute role - a host that was unreachable has a ``distribute_result``.
          After ``state=absent`` the result names what is left.
        - distribute role - a target may have ``sources`` of its own, and a source
          may have ``rename_from``.
        - distribute role - a target with ``split`` is a folder with one file for
          each context. A revoked context's file is deleted.
        - distribute role - it runs two tasks for each host and is faster. Each source
          is read once, also under ``free`` and ``serial``, and the output names it.
        - 'distribute role - with grants, a source with ``share: true`` is delivered
          as it is, to the people whose grants match it. A target''s ``person`` says
          whose credentials the file gets, and ``distribute_token_lifetime`` or a
          target''s ``token_lifetime`` how long they last. The result says who gains
          or loses which role, and by when to run again.'
        - examples - those that serve other people now give each an identity of their
          own, in place of a cluster's admin key. ``examples/inventory`` is a whole
          team's setup, and ``make demo-access`` grants and revokes access on a throw-away
          API server.
        - info - ``verify`` asks up to 128 servers at once.
        - info - ``verify`` retries when the server sends ``Retry-After``, and follows
          a 307 or 308 on the same server. It never follows a redirect to another
          address.
        - info - ``verify`` works through ``https`` and ``socks5`` proxies, and with
          Kubernetes 1.27.
        - info - reports the new problems ``orphan``, ``duplicate-context``, ``nameless``
          and ``no-current-context``, and content in a second YAML document as ``ambiguous``.
        - info - warns of a glob in ``select`` that matches nothing.
        - sources - ``path`` may be a glob, on the controller and on hosts. ``{stem}``
          in ``name``, ``prefix`` and ``rename_from`` is the file's name without its
          suffix.
      release_summary: Each person can now have an identity of their own on each cluster,
        granted and revoked by one run of the role. This release also adds a fleet
        audit and ``tidy``, and closes several ways in which a key could leak, spread
        or outlive its revocation. Files written by 1.0.0 need no migration. Read
        the breaking changes before you upgrade.
      security_fixes:
        - A file that was open to all becomes 0600 when a secret is added. It used
          to stay readable by its group. Set ``mode`` to share it on purpose.
        - An unforeseen exception on a host printed the task's request, with its secrets
          in base64, when pipelining was off. No crash shows a request now. If a log
          of yours has a traceback with a ``launch(`` line, rotate the credentials
          of that task.
        - Another account's symlink can no longer lead root to a file of the ``owner``.
        - config, distribute role - a set that changes a shared entry becomes its
          only owner, so that its credential leaves with it.
        - credentials lookup - with ``format='k8s'`` and a context that impersonates,
          ``k8s_exec`` and ``k8s_cp`` acted with the real user's rights. Such a context
          is now refused by default.
        - credentials lookup, info - escape codes in an exec plugin's ``installHint``
          no longer reach the terminal.
        - distribute playbook - without ``distribute_hosts``, every host that had
          no ``distribute_targets`` got the sources' credentials in the connecting
          user's kubeconfig. To take them back, run the role on those hosts with one
          target that has ``state=absent``.
        - distribute role - a conflict, an unusable entry or a missing ``current_context``
          no longer holds up the removals in that file. They are written, and then
          the target fails.
        - distribute role - gathered credentials are no longer held in a variable.
        - distribute role - in a play with a local connection, a ``host`` source was
          read from the controller, whose credential was then installed for that host's
          cluster.
        - distribute role - while an optional source is down, only its own entries
          are spared from pruning.
        - info - ``verify`` no longer writes the client key to a temporary file.
        - info - ``verify`` refuses a server certificate that names its host only
          in the common name, as kubectl does.
    fragments:
      - access-examples.yml
      - access.yml
      - api-client.yml
      - audit-and-tidy.yml
      - ownership.yml
      - role.yml
      - sources-and-lookup.yml
      - writing.yml
      - yaml.yml
    modules:
      - description: Grant, list and revoke people's access to one cluster
        name: access
        namespace: ''
      - description: List who on a host holds which credentials, and until when
        name: audit_info
        namespace: ''
      - description: Remove what a kubeconfig no longer needs
        name: tidy
        namespace: ''
    release_date: '2027-01-02'
  3.0.0:
    changes:
      breaking_changes:
        - access - ``revoke`` now fails for a name that has no account but nearly
          spells one that has, and for a user or a group. Correct the name, or take
          it out if that person is already gone.
        - access - ``revoke`` with only a ``person`` makes their accounts again, and
          so reports a change at every run. Run it once, and then run the role to
          give their files new tokens.
        - audit_info - it now reads every kubeconfig under each account's ``~/.kube``,
          with split folders and backups, and so does the audit playbook. A check
          on its rows now also fails for a credential in a backup. Delete the backup,
          or keep only the rows whose ``file`` ends in ``/.kube/config``.
        - config module, distribute role - a source's glob fails if it leads through
          a link whose target is gone, where it used to prune the entries behind that
          link. Delete the link to drop them.
        - distribute role - ``kept`` in a file's result lists only conflicts. Read
          ``unusable`` for the entries that were held back for a fault in their source.
        - distribute role - a grant with ``namespaces`` and no ``role`` no longer
          delivers a shared secret, which no namespace could limit. Take ``namespaces``
          out of that grant.
        - distribute role - a grant with a ``role`` no longer delivers a shared source
          that holds a secret, or one with ``remote_src``. Leave that context out
          of the grant, and add a grant with no ``role`` for those who should have
          it.
        - distribute role - a host whose options read a fact now fails. Only options
          that decide nothing about access, such as a target's ``path``, may use ``ansible_*``
          facts; ``docs/reference/variables.md`` lists them. Use a variable from the
          inventory, or copy the fact with ``set_fact`` if you trust it.
        - distribute role - a new context that reaches a served cluster by another
          address is refused. Give both sources the same ``cluster_id``. Contexts
          that a set already serves go on as they are if they have one CA.
        - distribute role - a revocation that cannot land now fails the play also
          where the cluster's source is ``optional``. Run again when the cluster is
          back.
        - distribute role - a variable that nearly spells one of the role's, such
          as ``distribute_grant``, is an error if the right one is not set. Correct
          it, or rename it if it is your own.
        - distribute role - the address that replaces a ``host`` source's loopback
          server is worked out without facts. If that host's ``ansible_host`` is made
          from a fact, its inventory name is used. Set ``server_host`` on the source
          where that name does not resolve.
        - distribute role - the play's ``environment`` now reaches an issuer's plugin
          and the controller's calls to API servers. If it sets ``HTTPS_PROXY`` for
          the hosts' sake, add your API servers to ``NO_PROXY`` there.
        - distribute role - with grants, every target must name ``owner``, ``owners``
          or ``person``, and there is no default target. Add ``owner`` to each target
          that relied on the connecting user, for example ``owner`` set to ``"{{ ansible_user
          }}"``.
        - distribute role - without grants, a target with ``owner`` gets a token,
          password or key from ``distribute_sources`` only if that source has ``share=true``.
          Set ``distribute_grants``, or add ``share`` to each source whose secret
          you mean to hand out.
        - distribute role, access - ``cluster-admin`` in ``kube-system`` or in another
          set's namespace is refused like ``edit``. Grant it in the whole cluster,
          or set ``allow_escalation``.
        - distribute role, access - ``edit`` or ``admin`` in the whole cluster, in
          ``kube-system`` or in another set's namespace is refused, since its holder
          can become anyone. Existing bindings stay until you act. Give the grant
          the namespaces ``["*"]``, or the role ``cluster-admin``, or set ``allow_escalation``
          on it.
        - distribute role, access - a glob such as ``*`` is refused as a person's
          name. List the people.
        - distribute role, access - a person's name that YAML reads as a number must
          be quoted, and one that holds a comma or a semicolon is refused. So is a
          granted name that differs from another only in case, unless a target names
          it. Correct the name as the message says.
        - distribute role, access - the first run raises the set's Namespace to format
          2, after which release 2.0.0 refuses to work on that set. Upgrade every
          controller that runs it. Accounts, bindings and tokens stay as they are.
      bugfixes:
        - A certificate with a negative serial number, or whose PEM marks are not
          alone on their lines, is now refused wherever kubectl refuses it.
        - A create that loses a race for a ResourceQuota is tried again.
        - A list that never ends, or an answer that is no Kubernetes object or list,
          is now an error. Before, it could hang the play or be taken for an empty
          list.
        - A server certificate with ``nsCertType=client`` is refused with the real
          cause, and no longer with advice to check the CA.
        - A server whose name has several addresses is reached even if the first is
          dead, and ``tidy`` keeps its context.
        - An interim answer, such as 103 Early Hints, is no longer taken for the final
          one.
        - access - ``state=absent`` no longer deletes a namespace that holds someone
          else's object of a kind that is only in a version which its group does not
          prefer.
        - audit playbook - an ``audit_hosts`` that matches no host now fails, where
          the audit used to pass with nothing read.
        - audit playbook - an ``audit_hosts`` that matches no host now fails, where
          the job used to succeed and write nothing.
        - audit playbook - the page no longer counts a credential of unknown rights
          as no administrator's, and it calls a certificate's group a group.
        - credentials lookup - CA data that holds only an intermediate now works with
          ``format='uri'`` on Python 3.12 and older.
        - distribute role - ``ignore_unreachable`` no longer hides a fault on a cluster
          when no host answers.
        - distribute role - a file that links to another person's no longer stops
          the renewal of that person's tokens.
        - distribute role - a loopback ``proxy-url``, and the loopback server of a
          ``host`` source whose own address is loopback, went to other hosts with
          no warning.
        - distribute role - a new token is tried before it is delivered, so a proxy
          that refuses it or replaces the identity no longer costs anyone a working
          credential.
        - distribute role - a source that was cut short was summed up as a conflict.
        - distribute role - a wrong ``Date`` header from a proxy no longer ends valid
          tokens.
        - distribute role - an absent target's tokens end also after its host was
          renamed, and the end of a vanished file's tokens is reported.
        - distribute role - an issuer's ``content`` may hold a new credential each
          time that it is templated.
        - distribute role - grants work with a YAML inventory and with an inventory
          script.
        - distribute role - tokens are replaced when the server no longer accepts
          their audience.
        - distribute role - with grants, a fault in a host's targets no longer holds
          up revocations or the host's other targets.
        - distribute role, access - a slip in a list of people, such as ``[ana ben]``
          or ``Ben`` for ``ben``, is refused. It used to make a new person and revoke
          the real ones.
        - distribute role, access - an issuer's exec credential is fetched again when
          it expires or is refused.
        - distribute role, access - of two overlapping runs with different grants,
          one that was overtaken now fails.
        - distribute role, access - on OpenShift, people may be called ``deployer``
          or ``builder``.
        - info - ``verify`` needs Kubernetes 1.28, not 1.27 as the documentation and
          the error said.
      major_changes:
        - The new playbook ``kubeconfig.kit.review`` says who has which role on every
          cluster of the inventory, and who is an administrator. It writes HTML, CSV
          and JSON, compares with an earlier review, and can fail on drift. The new
          module ``access_info`` reads one cluster.
        - config module, distribute role - a source with ``command`` runs a program
          such as ``aws eks update-kubeconfig``, once for all hosts and away from
          your own kubeconfig.
        - config module, distribute role - a source with ``secret`` takes the kubeconfigs
          in a cluster's Secrets, as Cluster API, k0smotron, Rancher, vcluster, Kamaji,
          HyperShift, Crossplane and Argo CD write them.
        - distribute role - ``distribute_exports`` sends a person's kubeconfig to
          Secrets, in Argo CD's form or for Flux, or to the standard input of a command
          such as ``age``, ``gh`` or ``vault``. Their tokens are renewed and revoked
          as those in files are.
        - distribute role - ``distribute_plan`` writes a whole run's changes as Markdown
          for a merge request, losses first, in check mode too.
        - distribute role, access - a faulty grant now costs only its own people,
          who keep the bindings that it could have meant. Everyone else gains and
          loses as usual, and the play fails at the end.
        - distribute role, access - a grant's ``namespaces`` may hold globs, and ``except_namespaces``
          leaves some out.
        - distribute role, access - a grant's ``until`` is a deadline that the API
          server enforces, even if no play runs again. ``suffix`` gives the grant
          an account and a context of its own, such as ``prod-oncall``, and ``reason``
          says why it was given. See ``docs/on-call.md``.
        - distribute role, access - a grant's ``users`` and ``groups`` bind roles
          to people who use single sign-on. A source's ``login`` and a target with
          ``login`` set to ``true`` give them a kubeconfig that holds no secret. See
          ``docs/sign-on.md``.
      minor_changes:
        - A small edit on the controller is faster.
        - Every file is now read by PyYAML, which a host that lacks it is still lent.
          Editing a very large file takes about a third more memory.
        - Options with fixed choices, such as a grant's ``kind``, take them in any
          case.
        - Requests to an API server wait for a ``Retry-After`` of up to a minute,
          and a write may take up to 65 s while the server is up, since admission
          webhooks can hold it that long.
        - The ``timeout`` of a request now covers looking up the server's name.
        - The manual now has a short guide for each job in ``docs``, and the rules
          in ``docs/reference``. ``docs/upgrading.md`` puts the steps for this release
          in order.
        - The modules and the role now turn pipelining on for their own tasks, unless
          you have set ``pipelining`` yourself. That is faster, and keeps the request
          off the host's disk. Where sudo needs a terminal, the task is sent again
          without it.
        - The playbooks in ``examples`` come with an inventory, ``examples/hosts.yml``.
        - access - the result has ``users`` and ``groups``, and on the controller
          ``path`` may be vault-encrypted.
        - audit_info - rows have ``rights`` and ``admin_groups``. With ``verify``,
          the server is asked whether each credential is an administrator's.
        - config module, distribute role - ``{stem}`` also works in a source's ``server``,
          ``server_host`` and ``tls_server_name``.
        - config module, distribute role - a Secret's manifest that is given as a
          source gets advice that fits its shape.
        - distribute role - ``distribute_resend`` runs an export's command although
          nothing is due.
        - distribute role - ``distribute_revoke``, passed with ``-e``, ends the tokens
          of a person or a host on every cluster at once.
        - distribute role - a source takes ``proxy_url`` and ``issuer_server``, for
          where people and the controller reach a cluster in different ways.
        - distribute role - a source's ``cluster_id`` says which contexts are one
          cluster, so clones of one cluster can be served by one set.
        - distribute role - a target's ``owners`` makes one target for each name.
        - distribute role - lifetimes may be written as ``1w``, ``24H`` or ``90 days``.
        - distribute role - under ``serial``, a cluster that is down no longer stops
          the later batches.
        - distribute role - when a person gets their own token, the run warns if their
          file still holds an administrator's certificate for the same server.
        - distribute role - with ``--diff``, a change that several files or clusters
          share is shown once, and the others are named.
        - distribute role - with ``distribute_reader``, check mode plans with an issuer
          that may only read. ``docs/issuer.md`` lists its rights.
        - distribute role, access - a run warns of access that it cannot end, and
          says how to end it. That covers deleted targets and hosts, a renamed or
          misspelt set, a source that leads to another cluster, and bindings that
          others made for the set's accounts.
        - distribute role, access - lists of people may be nested, or be the text
          of a file with one name on each line. An empty ``people`` list means nobody.
      release_summary: Only the play now decides who gets what, and no fault holds
        up a revocation. Kubeconfigs can come from Secrets and commands, and go to
        Argo CD, Flux, CI and laptops. Grants can end at a deadline, or name an identity
        provider's groups, and a review shows who has what. Files and cluster objects
        written by 2.0.0 go on working. Some playbooks need an edit, and ``docs/upgrading.md``
        gives the steps in order.
      security_fixes:
        - A huge certificate or token in someone's kubeconfig can no longer hold up
          ``info`` or the audit. Certificates over 64 KiB and tokens over 128 KiB
          are reported and not read.
        - An exec plugin that prints more than 64 MiB is stopped.
        - Of a host's answer to the collection's tasks, only the discovered interpreter
          becomes a fact.
        - audit_info - an account can no longer exhaust the audit's memory or time
          with a file that repeats large entries. At most 256 MiB are read for each
          account.
        - distribute role - a cluster that reported another's uid, as a restored snapshot
          does, had its grants applied to that other cluster.
        - distribute role - a host can no longer get another person's token or an
          issuer's key by returning a fact, or by lying about the connecting user.
          If you gather facts from hosts that you do not trust, rotate the issuers'
          keys.
        - distribute role - a source's host could answer with entries that renamed
          another source's, used its credential, or named a file on each target. Its
          answer is now checked on the controller.
        - distribute role - with grants, one source's content could stop every revocation,
          by being faulty or by defining another source's name. That source now fails
          alone.
        - distribute role, access - a dropped person's account is now deleted first,
          so a slow webhook on bindings cannot keep it alive. A revocation that does
          not land fails the play, naming the person and what they still hold.
        - distribute role, access - a holder of ``admin`` in one namespace could stop
          every revocation on a cluster, or escape their own, by editing the labels
          of their binding.
        - distribute role, access - revoking a person now also ends tokens that someone
          else minted for their account.
    fragments:
      - 3.0.0.yml
      - client.yml
      - deadlines.yml
      - docs.yml
      - exports.yml
      - grants.yml
      - plan.yml
      - review.yml
      - sources.yml
      - speed.yml
      - variables.yml
    modules:
      - description: List who has which roles on one cluster, and who is an administrator
        name: access_info
        namespace: ''
    release_date: '2027-01-04'
