quotas:
  - user: alice
    producer-byte-rate: 1048576
    consumer_byte_rate: 2_097_152
    requestPercentage: 12.5
  - user: CN=a,OU=b
    clientId: 2024
    controller.mutation.rate: 1e-1
    clusters: [prod]
  - default-user: true
    default-client-id: yes
    producer-byte-rate: 9223372036854775807
  - client-id: no
    disabled: true
  - ip: 192.0.2.7
    connection-creation-rate: 1.0e+2
