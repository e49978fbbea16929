package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"kastellan/handlers/api"
	"kastellan/kafka/plan"
)

func isSpec(s api.Spec) bool     { return s.Revision > 0 }
func isChange(c api.Change) bool { return c.ID > 0 && c.State != "" && c.Steps != nil }

func changePath(id int64, below ...string) []string {
	return append([]string{"changes", strconv.FormatInt(id, 10)}, below...)
}

// Page is where people see a change.
func (c *Console) Page(id int64) string {
	return c.Address.JoinPath(changePath(id)...).String()
}

// Plan stores nothing.
func (c *Console) Plan(ctx context.Context, asked api.PlanRequest) (api.Plan, error) {
	return call(ctx, c, request{method: http.MethodPost, path: []string{"plans"}, body: asked}, func(p api.Plan) bool { return p.Cluster != "" && p.Steps != nil })
}

// Revision reads one revision of a spec.
func (c *Console) Revision(ctx context.Context, spec string, number int) (api.Spec, error) {
	return call(ctx, c, request{method: http.MethodGet, path: []string{"specs", url.PathEscape(spec)}, query: url.Values{"revision": {strconv.Itoa(number)}}}, isSpec)
}

// Save fails unless base is still the latest revision. For a new spec it is 0.
func (c *Console) Save(ctx context.Context, spec, text, message string, base int) (api.Spec, error) {
	return call(ctx, c, request{
		method: http.MethodPut, path: []string{"specs", url.PathEscape(spec)}, query: url.Values{"message": {message}},
		header: http.Header{"If-Match": {`"` + strconv.Itoa(base) + `"`}}, body: text,
	}, isSpec)
}

// RecentChanges lists the last hundred changes of a spec on a cluster, newest first.
func (c *Console) RecentChanges(ctx context.Context, spec, cluster string) ([]api.ChangeSummary, error) {
	list, err := call(ctx, c, request{method: http.MethodGet, path: []string{"changes"}, query: url.Values{"spec": {spec}, "cluster": {cluster}, "limit": {"100"}}},
		func(list api.List[api.ChangeSummary]) bool { return list.Items != nil })
	return list.Items, err
}

// Proposal asks for a revision to be applied to a cluster.
type Proposal struct {
	Spec     string `json:"spec"`
	Revision int    `json:"revision"`
	Cluster  string `json:"cluster"`
	Reason   string `json:"reason"`
	// StepsDigest, if set, is what the change's must be.
	StepsDigest string `json:"steps_digest,omitempty"`
	plan.Options
}

// Propose opens a change.
func (c *Console) Propose(ctx context.Context, proposal Proposal) (api.Change, error) {
	return call(ctx, c, request{method: http.MethodPost, path: []string{"changes"}, body: proposal}, isChange)
}

// Withdraw ends a waiting change.
func (c *Console) Withdraw(ctx context.Context, id int64, comment string) error {
	body := struct {
		Comment string `json:"comment"`
	}{comment}
	_, err := call(ctx, c, request{method: http.MethodPost, path: changePath(id, "withdraw"), body: body}, isChange)
	return err
}

// AccountName is the name of the token's person.
func (c *Console) AccountName(ctx context.Context) (string, error) {
	account, err := call(ctx, c, request{method: http.MethodGet, path: []string{"account"}}, func(a api.Account) bool { return a.Name != "" })
	return account.Name, err
}

// Change reads a change.
func (c *Console) Change(ctx context.Context, id int64) (api.Change, error) {
	return call(ctx, c, request{method: http.MethodGet, path: changePath(id)}, isChange)
}

// Diff reads a change's two columns.
func (c *Console) Diff(ctx context.Context, id int64) (api.Diff, error) {
	return call(ctx, c, request{method: http.MethodGet, path: changePath(id, "diff")}, func(d api.Diff) bool { return d.Objects != nil })
}

// Apply starts a change. The console starts none twice, so a call that got no answer can be made again.
func (c *Console) Apply(ctx context.Context, id int64, confirm []string) (api.Change, error) {
	body := struct {
		Confirm []string `json:"confirm,omitempty"`
	}{confirm}
	return call(ctx, c, request{method: http.MethodPost, path: changePath(id, "apply"), body: body}, isChange)
}
