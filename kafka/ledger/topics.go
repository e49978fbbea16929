package ledger

// LastTopicIDs has the id of the topic from which each copy was last written. Its keys have no TopicID and no Partition.
func (x *Index) LastTopicIDs() map[Book]string {
	ids, last := map[Book]string{}, map[Book]int64{}
	for book, entries := range x.books {
		id := book.TopicID
		book.TopicID, book.Partition = "", 0
		for _, e := range entries {
			if e.at >= last[book] {
				ids[book], last[book] = id, e.at
			}
		}
	}
	return ids
}
