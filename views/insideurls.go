package views

import "net/url"

// BrokersURL lists a cluster's brokers.
func BrokersURL(cluster string) string {
	return ClusterURL(cluster) + "/brokers"
}

// TopicsURL lists a cluster's topics.
func TopicsURL(cluster string) string {
	return ClusterURL(cluster) + "/topics"
}

// TopicURL is a page of a topic, such as "/messages", with pairs of parameters.
func TopicURL(cluster, topic, page string, pairs ...string) string {
	return address("/clusters/"+cluster+"/topics/"+topic+page, url.Values{}, pairs...)
}

// GroupsURL lists a cluster's consumer groups.
func GroupsURL(cluster string) string {
	return ClusterURL(cluster) + "/groups"
}

// GroupURL is a page of a group. Its name is a parameter, since it can be any text, such as "..".
func GroupURL(cluster, group, page string, pairs ...string) string {
	return address("/clusters/"+cluster+"/groups/group"+page, url.Values{"name": {group}}, pairs...)
}

// SchemasURL lists the subjects of a cluster's registry.
func SchemasURL(cluster string) string {
	return ClusterURL(cluster) + "/schemas"
}

// SubjectURL is a page of a subject. Its name is a parameter, as a group's is.
func SubjectURL(cluster, subject, page string, pairs ...string) string {
	return address("/clusters/"+cluster+"/schemas/subject"+page, url.Values{"name": {subject}}, pairs...)
}
