// Package messages reads, searches and writes the records of a topic.
package messages

// Service is safe for concurrent use.
type Service struct{}
