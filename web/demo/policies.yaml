policies:
  - name: team-names
    browser_clusters: [prod]
    topic_names: '[a-z]+\.[a-z][a-z.-]*'
    message: Start with your team's name and a dot.

  - name: durable
    browser_clusters: [prod]
    replication_factor: {min: 2}
    partitions: {max: 48}
    message: Ask the platform team if you need another shape.

  - name: retention
    browser_clusters: [prod]
    severity: warning
    except: 'payments\.ledger'
    configs:
      retention.ms: {max: 60 days}
      cleanup.policy: {allowed: [delete, compact]}
    message: Disks are sized for two months. Archive what must last longer.

  - name: ledger
    browser_clusters: [prod]
    only: 'payments\.ledger'
    protected: true
    message: The auditors need every entry.

  - name: second-approver
    browser_clusters: [prod]
    only: 'payments\..*'
    destructive_approvals: 2

  - name: named-principals
    clusters: [stage]
    browser_clusters: [prod]
    no_wildcard_principals: true
    message: Name each service that needs access.
