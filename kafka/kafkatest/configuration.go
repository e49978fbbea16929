package kafkatest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Heartbeats and the metadata log's empty records are most of what an idle broker spends, so there are few.
const commonProperties = `
process.roles=broker,controller
node.id=1
log.dirs=data
controller.quorum.voters=1@%[2]s
controller.listener.names=CONTROLLER
listeners=CLIENT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=CLIENT://%[1]s
listener.security.protocol.map=CLIENT:%[3]s,CONTROLLER:%[3]s
inter.broker.listener.name=CLIENT
auto.create.topics.enable=true
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=1000
metadata.max.idle.interval.ms=0
broker.session.timeout.ms=60000
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=4096
connection.failed.authentication.delay.ms=0
`

const saslProperties = `
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
sasl.mechanism.inter.broker.protocol=PLAIN
sasl.mechanism.controller.protocol=PLAIN
listener.name.controller.sasl.enabled.mechanisms=PLAIN
listener.name.controller.plain.sasl.jaas.config=%[1]s
listener.name.client.plain.sasl.jaas.config=%[1]s
listener.name.client.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.client.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:%[2]s;User:%[3]s
`

// logging goes to standard error, which leaves the tools' output clean.
const logging = `
rootLogger=WARN,console
appender.console.type=Console
appender.console.name=console
appender.console.target=SYSTEM_ERR
`

func (b *Broker) writeConfiguration() (err error) {
	if b.Address, err = FreeAddress(); err != nil {
		return err
	}
	if b.controller, err = FreeAddress(); err != nil {
		return err
	}
	server := b.serverProperties(b.controller) + b.extra
	if b.profile == Encrypted {
		listeners, err := b.listenerProperties(b.controller, plainLogins())
		if err != nil {
			return err
		}
		server += listeners
	}
	if b.profile == OpenByDefault {
		server += "allow.everyone.if.no.acl.found=true\nlog.initial.task.delay.ms=100\nlog.retention.check.interval.ms=300\n"
	}
	return b.writeFiles(server)
}

func plainLogins() string {
	return fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required username=%[1]q password=%[2]q user_%[1]s=%[2]q user_%[3]s=%[4]q;",
		Admin, Password(Admin), Limited, Password(Limited))
}

func (b *Broker) serverProperties(controller string) string {
	if b.profile == NoAuthorizer {
		return fmt.Sprintf(commonProperties, b.Address, controller, "PLAINTEXT")
	}
	return fmt.Sprintf(commonProperties, b.Address, controller, "SASL_PLAINTEXT") + fmt.Sprintf(saslProperties, plainLogins(), Admin, Scram)
}

func (b *Broker) writeFiles(server string) error {
	var client strings.Builder
	for key, value := range b.Properties(Admin) {
		fmt.Fprintf(&client, "%s=%s\n", key, value)
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600) }
	return errors.Join(write("server.properties", server), write("client.properties", client.String()),
		write("log4j2.properties", logging), write("log4j.properties", earlierLogging))
}

// PropertiesFile is the Admin login as Kafka's tools take it.
func (b *Broker) PropertiesFile() string {
	return filepath.Join(b.dir, "client.properties")
}
