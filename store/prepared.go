package store

import (
	"context"
	"database/sql"
	"sync"
)

// mostPrepared bounds the memory of queries that are put together from filters.
const mostPrepared = 300

// prepared has each connection of a pool compile a query once. Compiling takes longer than most queries do.
type prepared struct {
	pool *sql.DB

	mu         sync.Mutex
	statements map[string]*sql.Stmt
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	p.mu.Lock()
	statement, full := p.statements[query], len(p.statements) >= mostPrepared
	p.mu.Unlock()
	if statement == nil && full {
		return p.pool.QueryContext(ctx, query, args...)
	}
	if statement == nil {
		var err error
		if statement, err = p.prepare(ctx, query); err != nil {
			return nil, err
		}
	}
	return statement.QueryContext(ctx, args...)
}

// prepare waits for a connection, so it doesn't hold the lock meanwhile. Closing the pool closes the statements.
func (p *prepared) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	statement, err := p.pool.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.statements[query]; first != nil {
		return first, statement.Close() //nolint:sqlclosecheck // Only the loser of a race is closed.
	}
	p.statements[query] = statement
	return statement, nil
}
