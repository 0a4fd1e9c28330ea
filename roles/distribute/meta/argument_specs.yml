---
argument_specs:
  distribute:
    short_description: Give each person their own contexts, and their own identity on each cluster
    description:
      - Reads each source once, merges them, and writes to each target file the contexts that it gets.
      - With O(distribute_grants), each person gets a ServiceAccount and tokens of their own, and the sources' credentials stay
        on the controller. Without it, targets get the sources' own credentials.
      - Entries are marked as belonging to O(distribute_managed_by). A later run updates them and removes those that are no
        longer selected. The person's own entries, current context and chosen namespaces stay.
      - The variable C(distribute_result) then holds C(changed), C(summary) and C(targets), with one result of
        M(kubeconfig.kit.config) for each file. With grants it also holds C(access) and C(run_again_by), and each
        file has C(person) and any of C(tokens_issued), C(tokens_renewed) and C(tokens_ended).
      - Facts cannot decide who gets what. A host whose options read one fails, except that options such as a target's C(path)
        may use C(ansible_*) facts. The file C(docs/reference/variables.md) has the list.
      - This entry point is what the role runs by default.
    author: kubeconfig.kit contributors (!UNKNOWN)
    version_added: 1.0.0
    options:
      distribute_managed_by:
        description: Names the set that this play owns, in files and on clusters. Sets with different names leave each other alone.
        type: str
        required: true
      # Raw, because Ansible prints a value that fails its check. The role checks it instead.
      distribute_sources:
        description:
          - A list of sources, each with the keys of O(kubeconfig.kit.config#module:sources) and those that follow.
            Required unless every target is absent or has sources of its own. An empty list is an error.
          - C(host) reads C(path) from that inventory host, which need not be in the play. A loopback server is pointed at the
            host's inventory address, and TLS is still verified.
          - C(secret) reads the kubeconfigs in a cluster's Secrets, by C(namespace) and C(name), which may be a glob.
            The source's own kubeconfig is then only the management kubeconfig, and is not delivered.
          - C(command) is a list that runs on the controller, with no shell and with the play's C(environment).
            The source is the kubeconfig that it writes to E(KUBECONFIG), or else its output.
          - C(become) says whether to become for that reading. By default the play decides.
          - C(allow_exec) lets an issuer's exec plugin run on the controller. For a C(host) source that is delivered as it is,
            it accepts an exec plugin or an auth provider, which would run on every target.
          - C(optional) lets the play go on if the source cannot be read or its cluster does not answer. Its entries then stay.
          - C(share), with O(distribute_grants), delivers the source as it is to the people whose grants match it.
            Without grants, it confirms that the source's secrets may go to targets that have an C(owner).
          - C(cluster_id) is a label of your choice. Sources with the same label lead to one cluster, and those with different labels do not.
          - C(proxy_url) is the proxy that people's files get, or V(none). C(issuer_server) is the address that the controller uses.
          - C(login) says how people sign in for themselves, with C(oidc) or C(exec). It may hold no secret.
        type: raw
      distribute_grants:
        description:
          - Who has which role where. This is the complete desired state of the set, so whoever is not listed loses their access at the server.
          - It must be the same for every host, and so must the sources that are not shared. An empty list is an error.
        type: list
        elements: dict
        version_added: 2.0.0
        options:
          people:
            description:
              - The people's names. Lists may be nested, and text may hold one name on each line.
              - An empty list means nobody, and null is an error. A grant needs C(people), C(users) or C(groups).
            type: list
            elements: raw
          users:
            description: Users as the server sees them, with any prefix. They get bindings, and no account or token.
            type: list
            elements: raw
            version_added: 3.0.0
          groups:
            description: Groups as the server sees them, with any prefix. They get bindings, and no account or token.
            type: list
            elements: raw
            version_added: 3.0.0
          contexts:
            description: Names or globs of contexts, after renaming.
            type: list
            elements: str
            required: true
          role:
            description: The role to bind. Required, unless every context that matches is shared.
            type: str
          kind:
            description: The kind of O(distribute_grants[].role).
            type: str
            choices: [ClusterRole, Role]
            default: ClusterRole
          namespaces:
            description:
              - Names or globs of the namespaces where the role applies. Left out, it applies in the whole cluster. Null or empty is an error.
              - A glob never matches C(kube-*), C(kit-*), C(openshift*), or a namespace that a Secret source or an export names.
            type: list
            elements: str
          except_namespaces:
            description: Names or globs to leave out of O(distribute_grants[].namespaces).
            type: list
            elements: str
            version_added: 3.0.0
          allow_escalation:
            description: Accept V(edit) or V(admin) where its holder could become anyone, such as in the whole cluster.
            type: bool
            default: false
            version_added: 3.0.0
          until:
            description:
              - When the grant ends. No token for it works afterwards, even if no play runs. It is only for C(people).
              - A date means the end of that day in UTC. A time needs its zone, as in V(2027-01-05T08:00Z). Null or empty is an error.
            type: raw
            version_added: 3.0.0
          suffix:
            description:
              - Gives the grant an account of its own, and a further context such as C(prod-oncall). It is only for C(people).
              - It is up to 20 lower-case letters, digits and dashes.
            type: str
            version_added: 3.0.0
          reason:
            description: Why the grant was made. The plan and the review show it.
            type: str
            version_added: 3.0.0
      distribute_exports:
        description:
          - Destinations that are no file on a host. They need O(distribute_grants), and are served once in a run, from the controller.
          - Like the grants, the list must be the same for every host. An export that is dropped from it loses its tokens and its Secrets.
          - C(distribute_result) has their results under C(exports), on the host that came first. The file C(docs/reference/exports.md) has the details.
        type: list
        elements: dict
        version_added: 3.0.0
        options:
          name:
            description:
              - Names the export on the clusters, in O(distribute_revoke[].host) and in O(distribute_resend). No host may have this name.
              - A command needs one. For Secrets, the default is C(PERSON@CONTEXT/NAMESPACE).
            type: str
          person:
            description: Whose tokens it gets. Required, unless O(distribute_exports[].login) is set.
            type: str
          login:
            description: It gets each context whose source has a C(login), and no secret.
            type: bool
            default: false
          contexts:
            description: Names or globs of the contexts to give. By default all that are granted. One with a suffix is given only by its exact name.
            type: list
            elements: str
          current_context:
            description: The current context of a command's kubeconfig.
            type: str
          token_lifetime:
            description: Replaces O(distribute_token_lifetime) for this export.
            type: str
          command:
            description:
              - A program and its arguments. It runs in the playbook's directory with no shell, and gets the kubeconfig on its standard input.
              - It runs only when a delivery is due, and never in check mode.
            type: list
            elements: str
          timeout:
            description: Seconds to wait for O(distribute_exports[].command).
            type: float
            default: 120
          secret:
            description: Writes one Secret for each context.
            type: dict
            options:
              context:
                description: A context of an issuing source. The Secrets go to its cluster.
                type: str
                required: true
              namespace:
                description: The namespace for the Secrets, which must exist.
                type: str
                required: true
              format:
                description: V(kubeconfig) suits Flux and Crossplane, and V(argocd) registers the cluster in Argo CD.
                type: str
                choices: [kubeconfig, argocd]
                default: kubeconfig
              name:
                description: Each Secret's name.
                type: str
                default: "{context}-kubeconfig"
              key:
                description: The key that holds the kubeconfig. By default V(value).
                type: str
              labels:
                description: Further labels for each Secret.
                type: dict
              project:
                description: The Argo CD project that the clusters belong to.
                type: str
      distribute_resend:
        description: Names of exports whose command is to run now, although nothing is due. It applies from any host's variables.
        type: list
        elements: str
        version_added: 3.0.0
      distribute_revoke:
        description:
          - Tokens to end now, on every cluster. It needs O(distribute_grants), and is accepted only from C(-e).
        type: list
        elements: dict
        version_added: 3.0.0
        options:
          person:
            description: End this person's tokens. With O(distribute_revoke[].host), only those on that host.
            type: str
          host:
            description: Revoke the tokens that were issued for this inventory host, or for the export of this name.
            type: str
      distribute_targets:
        description:
          - The files to write. With grants there is no default, and each needs C(owner), C(owners), C(person) or C(login).
          - Without grants, the default is the file of the connecting user.
          - In the playbook C(kubeconfig.kit.distribute), that default applies only to the hosts that C(distribute_hosts) names.
        type: list
        elements: dict
        options:
          owner:
            description: The account that owns the file. Any but the connecting user needs C(become).
            type: str
          owners:
            description: Makes one target for each of these accounts. Lists may be nested, and text may hold one name on each line.
            type: list
            elements: raw
            version_added: 3.0.0
          login:
            description:
              - With grants, the file gets each context whose source has a C(login), and no secret, so it can be published.
              - It has no person, and its path may be relative.
            type: bool
            default: false
            version_added: 3.0.0
          group:
            description: The file's group.
            type: str
          path:
            description: The file, starting with C(/) or C(~/). By default, the owner's C(~/.kube/config), whatever E(KUBECONFIG) says.
            type: str
          mode:
            description: The file's mode, in octal. A new file gets V(0600), and so does one that is open to all when a secret is added.
            type: raw
          contexts:
            description: Names or globs of the contexts to give, after renaming. By default all that are granted; an empty list gives none.
            type: list
            elements: str
          current_context:
            description: Makes this context current on every run. Without it, the person's choice stays.
            type: str
          state:
            description: V(absent) removes what this set installed and revokes the file's tokens. The person's own entries stay.
            type: str
            choices: [present, absent]
            default: present
          person:
            description: With grants, whose credentials the file gets. By default the owner's.
            type: str
            version_added: 2.0.0
          token_lifetime:
            description: Replaces O(distribute_token_lifetime) for this target.
            type: str
            version_added: 2.0.0
          sources:
            description: More sources, in the form of O(distribute_sources), for this target alone. With grants, each needs C(share).
            type: raw
            version_added: 2.0.0
          split:
            description: O(distribute_targets[].path) is a directory, which gets one self-contained file for each context.
            type: bool
            default: false
            version_added: 2.0.0
      distribute_token_lifetime:
        description: How long an issued token lasts, such as V(90d), V(12h) or V(2 weeks). A run renews it once half of that is gone.
        type: str
        default: 90d
        version_added: 2.0.0
      distribute_timeout:
        description: With grants, seconds to wait for an API server or an issuer's exec plugin.
        type: float
        default: 10
        version_added: 2.0.0
      distribute_exclusive:
        description: Also take this set's entries from the C(~/.kube/config) of every account on the host that is no target. Needs root.
        type: bool
        default: false
        version_added: 2.0.0
      distribute_plan:
        description:
          - A file on the controller that gets the whole run's changes as Markdown, for a merge request. It is written in check mode too.
          - A relative path starts at the directory where the command was typed.
        type: raw
        version_added: 3.0.0
      distribute_reader:
        description: Plan with issuers that may only read. Only check mode accepts it.
        type: bool
        default: false
        version_added: 3.0.0
      distribute_prune:
        description: Remove this set's entries that a target no longer gets. Grants that are dropped are revoked in any case.
        type: bool
        default: true
      distribute_on_conflict:
        description: What to do where a target has a different entry of the same name. See O(kubeconfig.kit.config#module:on_conflict).
        type: str
        choices: [fail, replace, keep]
        default: fail
      distribute_backup:
        description: Keep a copy of each file before it is changed. A backup keeps revoked credentials too.
        type: bool
        default: false
      distribute_lock_timeout:
        description: Seconds to wait for a file's lock.
        type: float
        default: 30
