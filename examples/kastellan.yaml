# Paths are relative to this file. docs/configuration.md has every key.
listen: 127.0.0.1:8080
data_dir: ./data
# shutdown_grace: 20s

# docs/operations.md has HTTPS, proxies and logs.
# tls: {cert_file: fullchain.pem, key_file: key.pem}
# path_prefix: /kastellan # then public_url ends in it too
# trusted_proxies: [127.0.0.1, 10.0.0.0/24]
# log: {format: json, level: info}

# Without this, /metrics is at the address above and needs no login.
metrics:
  listen: 127.0.0.1:9464
  # token: ${METRICS_TOKEN}
  # csv: {dir: ./metrics}

# docs/reference/notifications.md has the events and the filters.
# public_url: https://kastellan.example
# webhooks:
#   - name: platform
#     url: ${WEBHOOK_URL}
#     secret: ${WEBHOOK_SECRET}

# docs/reference/sso.md says how to set this up. It takes public_url too.
# sso:
#   issuer: https://login.example/realms/staff
#   client_id: kastellan
#   client_secret: ${SSO_SECRET}
#   local_logins: true
#   grants:
#     - {group: kafka-admins, role: admin}
#     - {group: team-shop, role: editor, cluster: prod, prefix: shop., messages: true}

drift:
  every: 5m # or off

clusters:
  - name: dev
    approvals: 0
    properties:
      bootstrap.servers: localhost:9092
    # docs/reference/schemas.md has logins and certificates.
    # schema_registry: http://localhost:8081

  - name: prod
    approvals: 1
    emergency_apply: true # an admin may skip the approval, and is reviewed afterwards
    properties:
      bootstrap.servers: localhost:9093
      security.protocol: SASL_PLAINTEXT
      sasl.mechanism: SCRAM-SHA-512
      sasl.username: kastellan
      sasl.password: ${PROD_PASSWORD}
    # schema_registry:
    #   url: [https://registry-1.example:8081, https://registry-2.example:8081]
    #   username: kastellan
    #   password: ${REGISTRY_PASSWORD}
    #   ca_file: registry-ca.pem
