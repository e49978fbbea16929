# For `kastellan worker`. The keys are those of the console's file, and a worker uses only these, and tls for its metrics.
# log: {format: json, level: info}
metrics:
  listen: 127.0.0.1:9465 # also /healthz

# Each cluster has the name that it has in the console, and this worker's own address and login.
clusters:
  - name: dev
    properties:
      bootstrap.servers: localhost:9092

  - name: prod
    properties:
      bootstrap.servers: localhost:9093
      security.protocol: SASL_PLAINTEXT
      sasl.mechanism: SCRAM-SHA-512
      sasl.username: mirror
      sasl.password: ${PROD_PASSWORD}
