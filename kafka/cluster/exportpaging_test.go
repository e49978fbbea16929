package cluster

// PageBy makes a small topic span several pages of DescribeTopicPartitions.
func (c *Client) PageBy(partitions int32) {
	c.aside().partitionsPerPage = partitions
}
