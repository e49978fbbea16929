# Each broker enforces a limit on its own. Quotas take a scope with no prefix.
quotas:
  # A user's name, with no "User:". All their clients share the limit.
  - user: example-app
    producer-byte-rate: 1048576 # 1 MiB/s
    consumer-byte-rate: 2097152 # 2 MiB/s

  # For each key, the closest entry wins.
  - user: example-app
    client-id: backfill
    consumer-byte-rate: 10485760 # 10 MiB/s

  # Every user with no quota of their own, this console and its streams too:
  # - default-user: true
  #   request-percentage: 200
