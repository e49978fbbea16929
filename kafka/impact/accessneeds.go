package impact

import (
	"maps"
	"slices"

	"kastellan/kafka"
	"kastellan/kafka/authz"
	"kastellan/kafka/plan"
)

// Login is one of the console's ways into the cluster.
type Login struct {
	// Cluster is the name that it belongs to, and Role is empty unless it is for streams.
	Cluster   string
	Role      kafka.LoginRole
	Principal string
}

// Own is what the console itself does on a cluster.
type Own struct {
	// Logins are those of all the cluster's names. Cluster is the name that the plan is made under.
	Cluster string
	Logins  []Login
	// Claims are those of every spec, before the steps.
	Claims []plan.Claim
	// Stopped marks streams, and Copied has the source topics that each has a record of.
	Stopped map[string]bool
	Copied  map[string][]string
	// StepsPerCall is the most that an apply sends at once.
	StepsPerCall int
	// Ask gets a broker's word. It is called only for a login that the steps may harm, under any name.
	Ask func(Login, []kafka.Authorized) kafka.Standing
}

// purpose is what a login needs a right for.
type purpose struct {
	// stream is empty for the console's own work.
	stream string
	// does follows "needs that".
	does string
	// vital is set if its loss blocks the plan, and meanwhile if it is used while the plan is applied.
	vital, meanwhile bool
}

type need struct {
	purpose
	kafka.Resource
	operation kafka.Operation
}

func (n need) askedBy(principal, host string) authz.Question {
	return authz.Question{Client: authz.Client{Principal: principal, Host: host}, Operation: n.operation, Type: n.Type, Name: n.Name}
}

// needs has only those on resources whose bindings change.
type needs struct {
	*access
	own Own
	of  map[Login][]need
}

func (a *access) needsOf(own Own) map[Login][]need {
	n := needs{a, own, map[Login][]need{}}
	topics, quotas := n.managed()
	for _, login := range own.Logins {
		if login.Role != "" {
			continue
		}
		cluster := []string{kafka.ClusterResourceName}
		n.add(login, purpose{does: "to read and change ACLs, or to undo this", vital: true, meanwhile: login.Cluster == own.Cluster}, kafka.ResourceCluster, cluster, kafka.OpAlter, kafka.OpDescribe)
		n.add(login, purpose{does: "to plan the topics that specs own", vital: true}, kafka.ResourceTopic, topics, kafka.OpDescribe, kafka.OpDescribeConfigs)
		n.add(login, purpose{does: "only for such changes to the topics that specs own"}, kafka.ResourceTopic, topics, kafka.OpDelete, kafka.OpAlter, kafka.OpAlterConfigs)
		if quotas {
			n.add(login, purpose{does: "for the quotas that specs own", vital: true}, kafka.ResourceCluster, cluster, kafka.OpDescribeConfigs, kafka.OpAlterConfigs)
		}
	}
	for _, stream := range n.streamsLeft() {
		n.addStream(stream)
	}
	return n.of
}

// managed gives the topics that specs own after the steps, and whether any quota is theirs or the plan's.
func (n needs) managed() (topics []string, quotas bool) {
	owners := map[string]int{}
	for _, claim := range n.own.Claims {
		if quotas = quotas || claim.Kind == plan.KindQuota; claim.Kind == plan.KindTopic && claim.Field == "" {
			owners[claim.Key]++
		}
	}
	for _, step := range n.Steps {
		if quotas = quotas || step.Kind == plan.KindQuota; step.Kind != plan.KindTopic {
			continue
		}
		if step.Transfer().Take == nil {
			owners[step.Name]--
		} else {
			owners[step.Name] = max(owners[step.Name], 1)
		}
	}
	maps.DeleteFunc(owners, func(_ string, count int) bool { return count <= 0 })
	return slices.Sorted(maps.Keys(owners)), quotas
}

// streamsLeft are those that copy after the steps, as the steps leave them.
func (n needs) streamsLeft() []kafka.Stream {
	return slices.DeleteFunc(plan.StreamsAfter(n.Streams, n.Steps), func(s kafka.Stream) bool { return n.CutOver[s.Name] })
}

func (n needs) addStream(stream kafka.Stream) {
	topics, here := stream.Topics, n.State.ClusterID
	if stream.Pattern != "" {
		if topics = slices.Clone(n.own.Copied[stream.Name]); stream.SourceID == here {
			topics = append(topics, n.topics...)
		}
		matches := stream.Matcher()
		topics = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(topics, func(topic string) bool { return !matches(topic) }))))
	}
	gone := func(topic string) bool { return n.vacant[topic] && !n.State.Absent[topic] }
	to := func(does string) purpose {
		return purpose{stream: stream.Name, does: does, vital: !n.own.Stopped[stream.Name]}
	}
	if stream.SourceID == here {
		reader, topics := n.own.login(stream.Source, kafka.ReadLogin), slices.DeleteFunc(slices.Clone(topics), gone)
		n.add(reader, to("to read its source"), kafka.ResourceTopic, topics, kafka.OpRead, kafka.OpDescribe)
		n.add(reader, to("to keep its checkpoints"), kafka.ResourceGroup, []string{stream.GroupID}, kafka.OpRead, kafka.OpDescribe)
		n.add(reader, to("to carry offsets over"), kafka.ResourceGroup, stream.Groups, kafka.OpDescribe)
		first := len(n.of[reader])
		n.add(reader, to("to read its source"), kafka.ResourceTopic, topics, kafka.OpDescribeConfigs)
		if console := n.own.login(stream.Source, ""); console != reader {
			n.shareConfigs(reader, console, first)
		}
	}
	if stream.DestinationID != here {
		return
	}
	copies := make([]string, len(topics))
	for i, topic := range topics {
		copies[i] = stream.CopyOf(topic)
	}
	writer, console := n.own.login(stream.Destination, kafka.WriteLogin), n.own.login(stream.Destination, "")
	n.add(writer, to("to write its copies"), kafka.ResourceTopic, copies, kafka.OpWrite, kafka.OpDescribe)
	// Kafka 2.8 brought topic ids, and ended the need for this.
	if n.State.Lacks.TopicIDs {
		n.add(writer, to("to write its copies"), kafka.ResourceCluster, []string{kafka.ClusterResourceName}, kafka.OpIdempotentWrite)
	}
	n.add(console, to("to look after its copies"), kafka.ResourceTopic, copies, kafka.OpDescribe, kafka.OpDescribeConfigs)
	n.add(console, purpose{stream: stream.Name, does: "only to create and grow its copies"}, kafka.ResourceTopic, copies, kafka.OpCreate, kafka.OpAlter, kafka.OpAlterConfigs)
	if len(stream.Groups) > 0 {
		n.add(writer, to("to carry offsets over"), kafka.ResourceTopic, []string{kafka.LedgerTopic}, kafka.OpWrite, kafka.OpDescribe)
		n.add(console, to("to carry offsets over"), kafka.ResourceTopic, append(copies, kafka.LedgerTopic), kafka.OpRead, kafka.OpDescribe)
		n.add(console, to("to carry offsets over"), kafka.ResourceGroup, stream.Groups, kafka.OpRead, kafka.OpDescribe)
	}
}

// shareConfigs settles who must keep describeconfigs on a source, which either login may have: the read login if
// it has it now and the console's won't, and the console's if the read login won't.
func (n needs) shareConfigs(reader, console Login, first int) {
	t := n.With(n.settings[0])
	keeps := func(login Login, wanted need) bool {
		return t.After.Can(wanted.askedBy(login.Principal, kafka.Wildcard)).Allowed
	}
	shared := slices.Clone(n.of[reader][first:])
	n.of[reader] = n.of[reader][:first]
	for _, wanted := range shared {
		if keeps(reader, wanted) {
			continue
		}
		// If the console's login never had it, its need is void and the read login's counts.
		if n.of[console] = append(n.of[console], wanted); !keeps(console, wanted) && n.consoleIsUnder(console) {
			n.of[reader] = append(n.of[reader], wanted)
		}
	}
}

// consoleIsUnder reports whether the ACLs explain that the login lists them, so that they hold for it as far as is known.
func (n needs) consoleIsUnder(console Login) bool {
	lists := need{Resource: theCluster, operation: kafka.OpDescribe}
	return n.Before.With(n.settings[0]).Can(lists.askedBy(console.Principal, kafka.Wildcard)).Allowed
}

func (n needs) add(login Login, why purpose, kind kafka.ResourceType, names []string, operations ...kafka.Operation) {
	for _, name := range names {
		resource := kafka.Resource{Type: kind, Pattern: kafka.Literal, Name: name}
		if login.Principal == "" || !n.Touches(resource) {
			continue
		}
		for _, operation := range operations {
			n.of[login] = append(n.of[login], need{purpose: why, Resource: resource, operation: operation})
		}
	}
}

// login falls back on the console's own, as streams do. It is the zero value for a name that the console no longer has.
func (o Own) login(cluster string, role kafka.LoginRole) (found Login) {
	for _, login := range o.Logins {
		if login.Cluster == cluster && (login.Role == role || login.Role == "" && found.Cluster == "") {
			found = login
		}
	}
	return found
}
