package kafka

// Export is a cluster, or a name prefix of it, as the text of a spec.
type Export struct {
	Cluster string
	// Prefix is the one that was asked for, or a longer one if the person's grants cover only that.
	Prefix string
	// Parts, if any, are the only prefixes under Prefix that the person's grants cover.
	Parts []string
	// Principal is the console's login. Kafka doesn't list the topics that it may not describe.
	Principal string
	ACLAccess ACLAccess

	Text             string
	Topics, Bindings int
	// OwnedTopics and OwnedBindings count what specs own already. Text has them only if WithOwned is set.
	OwnedTopics, OwnedBindings int
	WithOwned                  bool
	// Quotas and OwnedQuotas are counted only if WithQuotas is set.
	Quotas, OwnedQuotas int
	WithQuotas          bool
	// LeftOut has a sentence for each thing that could not be read, or that a spec can't hold.
	LeftOut []string
}
