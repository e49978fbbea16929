package web

import (
	"context"

	"kastellan/handlers/service"
)

// checkSSO tells the operator at start what would keep people from signing in.
func (c *Console) checkSSO(ctx context.Context) {
	problems, err := c.Accounts.SSOProblems(ctx, service.Operator())
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		c.Log.Error("checking single sign-on", "error", err)
	}
	for _, problem := range problems {
		c.Log.Warn("single sign-on has a problem", "problem", problem)
	}
}
