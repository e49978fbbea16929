# A configuration with policies. docs/reference/policies.md has every key.
clusters:
  - name: dev
    approvals: 0
    properties:
      bootstrap.servers: localhost:9092

  - name: prod
    properties:
      bootstrap.servers: localhost:9093
    policies:
      - name: durable
        replication_factor: {min: 3}
        configs:
          min.insync.replicas: {min: 2}
          unclean.leader.election.enable: {allowed: [false]}

      - name: ledger
        only: ['payments\.ledger', 'audit\..*']
        protected: true
        message: The auditors need every entry.

      - name: second-approver
        destructive_approvals: 2

# These hold on every cluster, also on those added in the browser, unless they list some.
policies:
  - name: names
    except: '_.*'
    topic_names: '[a-z]+\.[a-z][a-z0-9.-]*'
    message: Start with your team's name and a dot.

  - name: sizes
    severity: warning
    partitions: {max: 48, required: true}
    configs:
      retention.ms: {min: 1 hour, max: 90 days}
      max.message.bytes: {max: 8 MiB}
      cleanup.policy: {allowed: [delete, compact]}

  - name: named-principals
    clusters: [prod]
    browser_clusters: ['prod-.*']
    no_wildcard_principals: true
