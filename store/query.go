package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Reader has the queries, for use inside or outside a transaction.
type Reader struct {
	db interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	now func() time.Time
}

// columns lists where each column of a row goes.
type columns[T any] func(*T) []any

func each[T any](ctx context.Context, r Reader, into columns[T], visit func(T) error, query string, args ...any) error {
	rows, err := r.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row, zero T
	targets := into(&row)
	for rows.Next() {
		row = zero
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

func all[T any](ctx context.Context, r Reader, into columns[T], query string, args ...any) ([]T, error) {
	var found []T
	err := each(ctx, r, into, func(row T) error {
		found = append(found, row)
		return nil
	}, query, args...)
	return found, err
}

// one gives ErrNotFound if there is no row.
func one[T any](ctx context.Context, r Reader, into columns[T], query string, args ...any) (T, error) {
	found, err := all(ctx, r, into, query, args...)
	if err == nil && len(found) > 0 {
		return found[0], nil
	}
	var zero T
	if err == nil {
		err = ErrNotFound
	}
	return zero, err
}

func single[T any](value *T) []any {
	return []any{value}
}

// limitTo ends a query with its LIMIT. A bare parameter there has SQLite compile the query again each time.
const limitTo = " LIMIT ? + 0"

// afterAll, put after a prefix, sorts after each text that starts with that. UTF-8 has no byte FF.
const afterAll = "CAST(x'ff' AS TEXT)"

// conditions builds a WHERE clause. Values only ever go in as arguments.
type conditions struct {
	clauses []string
	args    []any
}

func (c *conditions) add(clause string, args ...any) {
	c.clauses, c.args = append(c.clauses, clause), append(c.args, args...)
}

func (c *conditions) addIf(wanted bool, clause string, args ...any) {
	if wanted {
		c.add(clause, args...)
	}
}

func (c *conditions) where() string {
	if len(c.clauses) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.clauses, " AND ")
}

// micros scans a time column. NULL is the zero time.
type micros struct{ into *time.Time }

func (m micros) Scan(value any) error {
	if number, ok := value.(int64); ok {
		*m.into = time.UnixMicro(number).UTC()
	} else if value != nil {
		return fmt.Errorf("a time is stored as %T", value)
	}
	return nil
}

// decoded scans a JSON column.
type decoded[T any] struct{ into *T }

func (d decoded[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("JSON is stored as %T", value)
	}
	if text == "null" {
		// Most rows have several of these, and each starts as zero.
		return nil
	}
	return json.Unmarshal([]byte(text), d.into)
}

func fromJSON[T any](into *T) sql.Scanner {
	return decoded[T]{into}
}

// encoded is a value for a JSON column.
type encoded[T any] struct{ value T }

func (e encoded[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(e.value)
	return string(text), err
}

func toJSON[T any](value T) driver.Valuer {
	return encoded[T]{value}
}
