package registry

import (
	"context"
	"errors"
	"net/http"

	"kastellan/kafka"
	"kastellan/kafka/usertext"
)

// Register makes a schema the subject's next version, unless it is one already, and gives its id. Lookup gives the version.
func (c *Client) Register(ctx context.Context, subject string, schema kafka.Schema) (id int, err error) {
	var w wireID
	if err := c.onSubject(ctx, http.MethodPost, subjectsPath, subject, "/versions", toWire(schema), &w); err != nil {
		return 0, err
	}
	c.resolved.forget(*w.ID)
	return *w.ID, nil
}

// SetCompatibility gives a subject a level of its own.
func (c *Client) SetCompatibility(ctx context.Context, subject string, level kafka.CompatibilityLevel) error {
	return c.onSubject(ctx, http.MethodPut, "/config", subject, "", wireLevel{Set: level}, nil)
}

// ResetCompatibility has a subject follow the registry's default, if it doesn't yet.
func (c *Client) ResetCompatibility(ctx context.Context, subject string) error {
	err := c.onSubject(ctx, http.MethodDelete, "/config", subject, "", nil, nil)
	switch {
	case lacksRoute(err):
		return failure(ErrRejected, "this registry can't take a subject's own level away; set another instead")
	case errors.Is(err, ErrNotFound):
		return nil
	}
	return err
}

// Delete deletes a subject softly: Confluent's registry still serves its schemas by id, so old records can be read.
func (c *Client) Delete(ctx context.Context, subject string) error {
	return named(c.onSubject(ctx, http.MethodDelete, subjectsPath, subject, "", nil, nil), "subject %s", usertext.Quote(subject))
}
