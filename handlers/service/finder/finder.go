// Package finder answers the search box.
package finder

// Service is safe for concurrent use.
type Service struct{}
