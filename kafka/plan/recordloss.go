package plan

// RecordLoss is a topic in which a plan deletes records, or lets Kafka delete some that it would have kept. Its JSON is stored.
type RecordLoss struct {
	Topic string `json:"topic"`
	// How completes "this", as "deletes topic orders" does.
	How string `json:"how"`
}
