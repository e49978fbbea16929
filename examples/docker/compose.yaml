# The console with one Kafka node, to try it on. Kafka has no logins here, so both ports are published on loopback only.
name: kastellan

services:
  kastellan:
    build: ../..
    image: kastellan
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./kastellan.yaml:/etc/kastellan/kastellan.yaml:ro
      - kastellan:/var/lib/kastellan
    cap_drop: [ALL]
    # Running applies get 20 seconds to finish, and Docker would wait only 10.
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on: [kafka]

  kafka:
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - kafka:/var/lib/kafka/data
    restart: unless-stopped
    environment:
      CLUSTER_ID: a2FzdGVsbGFuLWxvY2FsIQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # The console reaches INSIDE, and programs on the host OUTSIDE.
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      # ACLs can be kept and asked about, though every client is a super user.
      KAFKA_AUTHORIZER_CLASS_NAME: org.apache.kafka.metadata.authorizer.StandardAuthorizer
      KAFKA_SUPER_USERS: User:ANONYMOUS
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: "1"

volumes:
  kastellan:
  kafka:
