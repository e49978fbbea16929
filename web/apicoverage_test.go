package web

import (
	"maps"
	"strings"
	"testing"

	"kastellan/handlers/api"
)

// operationsOfPages has, for each route of the pages, the ids of the API's operations that do the same.
var operationsOfPages = map[string]string{
	"GET /":                   "get-inbox",
	"GET /account":            "get-account",
	"POST /account/password":  "change-password",
	"POST /tokens":            "create-token",
	"POST /tokens/:id/revoke": "revoke-token",
	"GET /audit":              "search-audit",
	"GET /audit/export":       "export-audit",
	"GET /audit/verify":       "verify-audit",
	"GET /search":             "search",
	"GET /search/suggestions": "search",
	"GET /reference":          "get-openapi",
	"GET /reference/:subject": "get-openapi",

	"GET /specs":                     "list-specs list-deployments",
	"GET /specs/:name":               "get-spec list-promotions",
	"GET /specs/:name/history":       "list-revisions",
	"GET /specs/:name/compare":       "diff-revisions",
	"GET /specs/:name/changes":       "list-changes",
	"GET /specs/:name/download":      "get-spec",
	"POST /specs/:name/restore":      "restore-revision",
	"GET /editor":                    "list-templates",
	"GET /specs/:name/edit":          "get-spec",
	"POST /specs":                    "put-spec merge-text",
	"POST /editor":                   "convert-csv plan",
	"POST /editor/template":          "list-templates",
	"POST /editor/check":             "check-text",
	"POST /editor/preview":           "plan",
	"POST /editor/map":               "map-clusters",
	"GET /specs/:name/settings":      "get-spec",
	"POST /specs/:name/rename":       "rename-spec",
	"POST /specs/:name/scope":        "set-scope",
	"POST /specs/:name/archive":      "archive-spec",
	"POST /specs/:name/unarchive":    "unarchive-spec",
	"GET /specs/:name/move":          "list-spec-items",
	"POST /specs/:name/move/preview": "preview-spec-move",
	"POST /specs/:name/move":         "move-spec-items",

	"GET /specs/:name/preview":    "plan",
	"POST /specs/:name/preview":   "plan",
	"POST /changes":               "propose promote",
	"GET /changes":                "list-changes",
	"GET /changes/:id":            "get-change get-change-diff get-change-offsets",
	"GET /changes/:id/progress":   "get-change",
	"POST /changes/:id/comment":   "comment",
	"POST /changes/:id/approve":   "approve",
	"POST /changes/:id/reject":    "reject",
	"POST /changes/:id/withdraw":  "withdraw",
	"POST /changes/:id/apply":     "apply",
	"POST /changes/:id/emergency": "emergency",
	"POST /changes/:id/review":    "review",
	"POST /changes/:id/cancel":    "cancel-move",
	"POST /changes/:id/give-up":   "give-up-move",
	"POST /changes/:id/throttle":  "throttle-move",
	"POST /changes/:id/secret":    "collect-secret",
	"GET /changes/:id/revert":     "plan-revert",
	"POST /changes/:id/revert":    "revert",
	"GET /compare":                "compare-specs compare-objects",

	"GET /admin/clusters":                         "list-clusters",
	"POST /admin/new-cluster":                     "add-cluster",
	"POST /admin/new-cluster/test":                "test-connection",
	"GET /clusters/:name":                         "get-cluster",
	"GET /clusters/:name/settings":                "get-cluster-settings",
	"POST /clusters/:name/test":                   "test-cluster",
	"POST /clusters/:name/connection":             "set-connection",
	"POST /clusters/:name/login":                  "rotate-login",
	"POST /clusters/:name/authorizer":             "set-authorizer",
	"POST /clusters/:name/approvals":              "set-approvals",
	"POST /clusters/:name/lower":                  "confirm-approvals",
	"POST /clusters/:name/confirm":                "confirm-cluster-id",
	"POST /clusters/:name/remove":                 "remove-cluster",
	"GET /clusters/:name/registry":                "get-registry",
	"POST /clusters/:name/registry":               "set-registry",
	"POST /clusters/:name/registry/test":          "test-registry",
	"POST /clusters/:name/registry/remove":        "remove-registry",
	"POST /clusters/:name/refresh":                "refresh-cluster",
	"POST /clusters/:name/groups/refresh":         "refresh-cluster",
	"POST /clusters/:name/schemas/refresh":        "refresh-cluster",
	"GET /clusters/:name/export":                  "export-cluster",
	"GET /clusters/:name/export/download":         "export-cluster",
	"GET /clusters/:name/export/edit":             "export-cluster",
	"GET /clusters/:name/policies":                "list-policies",
	"GET /clusters/:name/history":                 "get-history",
	"GET /clusters/:name/quotas":                  "list-quotas",
	"GET /clusters/:name/brokers":                 "list-brokers",
	"GET /clusters/:name/brokers/:id":             "get-broker",
	"GET /clusters/:name/topics":                  "list-topics",
	"GET /clusters/:name/topics/:topic":           "get-topic",
	"GET /clusters/:name/topics/:topic/configs":   "get-topic",
	"GET /clusters/:name/topics/:topic/consumers": "list-groups",
	"GET /clusters/:name/topics/:topic/access":    "get-resource",
	"GET /clusters/:name/topics/:topic/streams":   "list-streams",

	"GET /clusters/:name/topics/:topic/messages":                          "list-messages",
	"GET /clusters/:name/topics/:topic/messages/:partition/:offset":       "get-message",
	"GET /clusters/:name/topics/:topic/messages/:partition/:offset/:part": "download-message",
	"GET /clusters/:name/topics/:topic/messages/schema":                   "get-schema",
	"GET /clusters/:name/topics/:topic/messages/tail":                     "list-messages",
	"POST /clusters/:name/topics/:topic/messages/search":                  "begin-search",
	"GET /clusters/:name/topics/:topic/messages/searches/:id":             "get-search",
	"POST /clusters/:name/topics/:topic/messages/searches/:id/cancel":     "cancel-search",
	"POST /clusters/:name/topics/:topic/messages/searches/:id/continue":   "continue-search",
	"POST /clusters/:name/topics/:topic/messages/new":                     "produce-message get-example",

	"GET /clusters/:name/groups":                  "list-groups",
	"GET /clusters/:name/groups/group":            "get-group",
	"GET /clusters/:name/groups/group/reset":      "preview-group-reset",
	"POST /clusters/:name/groups/group/reset":     "reset-group",
	"GET /clusters/:name/groups/group/delete":     "preview-group-deletion",
	"POST /clusters/:name/groups/group/delete":    "delete-group",
	"GET /clusters/:name/schemas":                 "list-subjects",
	"GET /clusters/:name/schemas/subject":         "get-subject",
	"GET /clusters/:name/schemas/subject/compare": "diff-subject",
	"GET /clusters/:name/schemas/id":              "get-schema",

	"GET /clusters/:name/access":         "ask-access offer-access",
	"POST /clusters/:name/access":        "propose-access",
	"GET /clusters/:name/acls":           "list-acls",
	"GET /clusters/:name/principals":     "list-principals",
	"GET /clusters/:name/principal":      "get-principal",
	"GET /clusters/:name/resource":       "get-resource",
	"GET /clusters/:name/hygiene":        "check-hygiene",
	"GET /clusters/:name/client":         "list-listeners get-client-settings",
	"POST /clusters/:name/client":        "check-client",
	"GET /clusters/:name/users":          "list-users",
	"POST /clusters/:name/users":         "create-user",
	"POST /clusters/:name/users/rotate":  "rotate-user",
	"POST /clusters/:name/users/delete":  "delete-user",
	"GET /clusters/:name/tokens":         "list-delegation-tokens",
	"POST /clusters/:name/tokens":        "create-delegation-token",
	"POST /clusters/:name/tokens/renew":  "renew-delegation-token",
	"POST /clusters/:name/tokens/expire": "expire-delegation-token",

	"GET /drift":                             "list-drift",
	"GET /clusters/:name/drift":              "list-drift",
	"POST /clusters/:name/drift/check":       "check-drift",
	"GET /clusters/:name/drift/put-back":     "preview-drift-put-back",
	"POST /clusters/:name/drift/put-back":    "drift-put-back",
	"GET /clusters/:name/drift/adopt":        "preview-drift-adopt",
	"POST /clusters/:name/drift/adopt":       "drift-adopt",
	"GET /clusters/:name/unmanaged":          "list-unmanaged",
	"GET /clusters/:name/unmanaged/download": "export-unmanaged",
	"GET /clusters/:name/unmanaged/edit":     "export-unmanaged",

	"GET /streams":                          "list-streams",
	"GET /streams/:name":                    "get-stream get-stream-history",
	"POST /streams/:name/pause":             "pause-stream",
	"POST /streams/:name/resume":            "resume-stream",
	"POST /streams/:name/stop":              "stop-stream",
	"POST /streams/:name/partitions/pause":  "pause-stream",
	"POST /streams/:name/partitions/resume": "resume-stream",
	"GET /streams/:name/reset":              "get-stream",
	"POST /streams/:name/reset":             "reset-stream",
	"POST /new-stream":                      "draft-stream",
	"GET /streams/:name/delete":             "draft-stream-deletion",
	"GET /streams/:name/failover":           "get-readiness",
	"POST /streams/:name/cut-over":          "cut-over-stream",
	"POST /streams/:name/reopen":            "reopen-stream",
	"GET /streams/:name/way-back":           "draft-way-back",
	"GET /workers":                          "list-workers list-worker-tokens",
	"POST /workers/:id/forget":              "forget-worker",
	"POST /worker-tokens":                   "create-worker-token",
	"POST /worker-tokens/:id/revoke":        "revoke-worker-token",

	"GET /admin/people":                 "list-people",
	"POST /admin/people":                "invite-person",
	"GET /admin/people/:name":           "get-person",
	"POST /admin/people/:name/reset":    "reset-password",
	"POST /admin/people/:name/disable":  "disable-person",
	"POST /admin/people/:name/enable":   "enable-person",
	"GET /admin/teams":                  "list-teams",
	"POST /admin/teams":                 "add-team",
	"GET /admin/teams/:name":            "get-team",
	"POST /admin/teams/:name/join":      "add-member",
	"POST /admin/teams/:name/leave":     "remove-member",
	"POST /admin/teams/:name/delete":    "delete-team",
	"GET /admin/grants":                 "list-grants",
	"POST /admin/grants":                "add-grant",
	"POST /admin/grants/:id/withdraw":   "withdraw-grant",
	"GET /admin/tokens":                 "list-tokens",
	"GET /admin/sso":                    "get-sso",
	"POST /admin/identities/:id/admit":  "admit-identity",
	"POST /admin/identities/:id/link":   "link-identity",
	"POST /admin/identities/:id/forget": "forget-identity",
	"GET /admin/webhooks":               "list-webhooks list-deliveries",
	"POST /admin/webhooks/:name/test":   "test-webhook",
	"POST /admin/deliveries/:id/retry":  "retry-delivery",
}

const (
	signingIn   = "a script signs in with a token, and has no session"
	emptyForm   = "it only shows a form, whose target has an operation"
	notAPage    = "it is for programs already"
	forBrowsers = "it is a part of a page"
)

// pagesWithoutOperation says why the API has nothing for the other routes.
var pagesWithoutOperation = map[string]string{
	"GET /login": signingIn, "POST /login": signingIn, "POST /logout": signingIn, "GET /welcome": signingIn, "POST /welcome": signingIn,
	"GET /login/sso": signingIn, "GET /login/sso/callback": signingIn,

	"GET /admin/new-cluster":                            emptyForm,
	"GET /new-stream":                                   emptyForm,
	"GET /clusters/:name/topics/:topic/messages/new":    emptyForm,
	"GET /clusters/:name/topics/:topic/messages/search": emptyForm,

	"GET /clusters/:name/hints": forBrowsers, "GET /static/*": forBrowsers,
	"GET /healthz": notAPage, "GET /spec.schema.json": notAPage, "GET /readyz": notAPage, "GET /metrics": notAPage,
}

func TestTheAPICoversWhatThePagesDo(t *testing.T) {
	t.Parallel()
	ids := map[string]bool{}
	for _, operation := range documented() {
		ids[operation.OperationID] = true
	}
	left := maps.Clone(operationsOfPages)
	maps.Copy(left, pagesWithoutOperation)
	for _, route := range newSite(t).Routes().Routes() {
		name := route.Method + " " + route.Path
		if strings.HasPrefix(route.Path, api.Prefix) || isForWorkers(route.Path) || route.Method == "echo_route_not_found" {
			continue
		}
		if left[name] == "" {
			t.Errorf("%s needs an operation of the API in operationsOfPages, or a reason in pagesWithoutOperation", name)
		}
		delete(left, name)
		for id := range strings.FieldsSeq(operationsOfPages[name]) {
			if !ids[id] {
				t.Errorf("%s is mapped to %s, which is no operation", name, id)
			}
		}
	}
	for name := range left {
		t.Errorf("%s is no route", name)
	}
}
