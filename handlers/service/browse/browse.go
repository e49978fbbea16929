// Package browse shows what a cluster holds: its brokers and its topics.
package browse

// Service is safe for concurrent use.
type Service struct{}
