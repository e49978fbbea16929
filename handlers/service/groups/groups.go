// Package groups shows consumer groups, and makes the changes that reset or delete one.
package groups

// Service is safe for concurrent use.
type Service struct{}
