package kraft

import (
	"cmp"
	"maps"
	"slices"

	"kastellan/kafka"
)

// state is the cluster while its log is replayed. It keeps nothing of what has been removed.
type state struct {
	topics      map[UUID]*topicState
	topicIDs    map[string]UUID
	configs     map[Resource]Configs
	acls        map[UUID]kafka.ACL
	brokers     map[int32]Broker
	quotas      kafka.Quotas
	credentials map[credentialKey]int
	features    map[string]int16
	skipped     map[int]int
}

// topicState has its partitions in a map, since a snapshot lists them in any order.
type topicState struct {
	name       string
	partitions map[int32]*Partition
}

type credentialKey struct {
	user      string
	mechanism kafka.ScramMechanism
}

func newState() *state {
	return &state{
		topics: map[UUID]*topicState{}, topicIDs: map[string]UUID{}, configs: map[Resource]Configs{}, acls: map[UUID]kafka.ACL{},
		brokers: map[int32]Broker{}, quotas: kafka.Quotas{}, credentials: map[credentialKey]int{}, features: map[string]int16{}, skipped: map[int]int{},
	}
}

// image uses the state up.
func (s *state) image() *Image {
	image := &Image{
		Brokers: slices.SortedFunc(maps.Values(s.brokers), func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) }),
		ACLs:    slices.Compact(slices.SortedFunc(maps.Values(s.acls), kafka.CompareACLs)),
		Configs: s.configs, Quotas: s.quotas, ScramUsers: s.scramUsers(), Features: s.features, Skipped: s.skipped,
	}
	for id, held := range s.topics {
		topic := &Topic{Name: held.name, ID: id, Partitions: make([]Partition, 0, len(held.partitions))}
		for _, number := range slices.Sorted(maps.Keys(held.partitions)) {
			partition := held.partitions[number]
			partition.Offline = partition.offlineAmong(s.brokers)
			topic.Partitions = append(topic.Partitions, *partition)
		}
		image.Topics, held.partitions = append(image.Topics, topic), nil
	}
	slices.SortFunc(image.Topics, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	return image
}

func (s *state) scramUsers() (users []kafka.ScramUser) {
	keys := slices.SortedFunc(maps.Keys(s.credentials), func(a, b credentialKey) int {
		return cmp.Or(cmp.Compare(a.user, b.user), cmp.Compare(a.mechanism, b.mechanism))
	})
	for i, key := range keys {
		if i == 0 || keys[i-1].user != key.user {
			users = append(users, kafka.ScramUser{Name: key.user})
		}
		user := &users[len(users)-1]
		user.Credentials = append(user.Credentials, kafka.ScramCredential{Mechanism: key.mechanism, Iterations: s.credentials[key]})
	}
	return users
}

// drop deletes a key, and reports whether it was there.
func drop[K comparable, V any](from map[K]V, key K) bool {
	_, had := from[key]
	delete(from, key)
	return had
}

// setIn sets or removes one value of an owner, who is listed only while it has some.
func setIn[O, K comparable, V any, M ~map[K]V](all map[O]M, owner O, key K, value V, removed bool) {
	if !removed {
		if all[owner] == nil {
			all[owner] = M{}
		}
		all[owner][key] = value
	} else if delete(all[owner], key); len(all[owner]) == 0 {
		delete(all, owner)
	}
}
