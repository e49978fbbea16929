// Package schemas shows what a cluster's Schema Registry holds.
package schemas

// Service is safe for concurrent use.
type Service struct{}
