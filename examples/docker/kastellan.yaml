listen: 0.0.0.0:8080
data_dir: /var/lib/kastellan

clusters:
  - name: local
    approvals: 0
    super_users: ["User:ANONYMOUS"]
    properties:
      bootstrap.servers: kafka:19092
