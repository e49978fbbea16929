package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"kastellan/handlers/api"
	"kastellan/handlers/service"
	"kastellan/handlers/service/accounts"
	"kastellan/handlers/service/audit"
	"kastellan/kafka/grants"
	"kastellan/store"
)

// write is a route that writes. prepare makes what it acts on, and gives its path and body.
type write struct {
	needs   grants.Role
	action  string
	prepare func(s *site) (path, body string)
}

func onChange(approved bool, path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		open := s.propose
		if approved {
			open = s.approved
		}
		change := open("shop", "topics: [{name: a}]")
		return fmt.Sprintf(path, change.ID), strings.ReplaceAll(body, "DIGEST", change.Digest)
	}
}

func onSpec(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		s.save("shop", "topics: [{name: a}]")
		s.save("shop", "topics: [{name: b}]")
		return path, body
	}
}

func onEmergency(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		change := s.propose("shop", "topics: [{name: a}]")
		s.check(s.Changes.ApplyInEmergency(s.t.Context(), s.actors[grants.Admin], change.ID, "An outage", nil))
		s.ended(change.ID)
		return fmt.Sprintf(path, change.ID), ""
	}
}

func onArchived(path string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		s.save("shop", "topics: []")
		s.check(s.Specs.SetArchived(s.t.Context(), s.actors[grants.Editor], "shop", true))
		return path, ""
	}
}

func onTwoSpecs(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		s.save("shop", "topics: [{name: a}]")
		s.save("other", "topics: []")
		return path, body
	}
}

// onTeam has the team shop, with the viewer in it, a disabled person, and a token of the viewer's.
func onTeam(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		ctx, admin := s.t.Context(), s.actors[grants.Admin]
		s.person("gone", grants.Everything(grants.Viewer))
		must(s.Accounts.CreateToken(ctx, service.Operator(), accounts.NewToken{Person: "viewer"}))
		s.check(errors.Join(s.Accounts.AddTeam(ctx, admin, "shop"), s.Accounts.SetMember(ctx, admin, "shop", "viewer", true), s.Accounts.SetDisabled(ctx, admin, "gone", true)))
		return path, body
	}
}

// onCluster has the cluster extra, which was added in the browser, and for which another admin asks for fewer approvals.
func onCluster(path, body string) func(*site) (string, string) {
	return func(s *site) (string, string) {
		fake, second := fakeCluster(s.t), s.person("second", grants.Everything(grants.Admin))
		s.check(s.Clusters.Add(s.t.Context(), second, "extra", pasted(fake.Properties()), 2))
		s.check(s.Clusters.SetApprovals(s.t.Context(), second, "extra", 1))
		return path, strings.NewReplacer("PROPERTIES", url.QueryEscape(pasted(fake.Properties())), "PASSWORD", fake.Properties()["sasl.password"]).Replace(body)
	}
}

func onOtherCluster(s *site) (string, string) {
	ctx, admin := s.t.Context(), s.actors[grants.Admin]
	s.check(s.Clusters.Add(ctx, admin, "extra", pasted(fakeCluster(s.t).Properties()), 1))
	must(s.Clusters.Overview(ctx, admin, "extra"))
	s.check(s.Clusters.Edit(ctx, admin, "extra", pasted(fakeCluster(s.t).Properties())))
	return "/clusters/extra/confirm", "id=" + must(s.Clusters.Overview(ctx, admin, "extra")).Cluster.AnswersAs
}

var writes = map[string]write{
	"POST /logout":                       {grants.Viewer, "session.logout", onSpec("/logout", "")},
	"POST /specs":                        {grants.Editor, "spec.save", onSpec("/specs", "name=new&text=topics:+[]")},
	"POST /specs/:name/restore":          {grants.Editor, "spec.restore", onSpec("/specs/shop/restore", "revision=1&base=2")},
	"POST /changes":                      {grants.Editor, "change.propose", onSpec("/changes", "spec=shop&cluster=prod&reason=r")},
	"POST /changes/:id/comment":          {grants.Editor, "change.comment", onChange(false, "/changes/%d/comment", "comment=c")},
	"POST /changes/:id/approve":          {grants.Approver, "change.approve", onChange(false, "/changes/%d/approve", "digest=DIGEST")},
	"POST /changes/:id/reject":           {grants.Approver, "change.reject", onChange(false, "/changes/%d/reject", "comment=c")},
	"POST /changes/:id/withdraw":         {grants.Editor, "change.withdraw", onChange(false, "/changes/%d/withdraw", "")},
	"POST /changes/:id/apply":            {grants.Editor, "change.apply", onChange(true, "/changes/%d/apply", "")},
	"POST /changes/:id/emergency":        {grants.Admin, "change.emergency", onChange(false, "/changes/%d/emergency", "reason=r")},
	"POST /changes/:id/review":           {grants.Approver, "change.review", onEmergency("/changes/%d/review")},
	"POST /specs/:name/rename":           {grants.Editor, "spec.rename", onSpec("/specs/shop/rename", "name=store")},
	"POST /specs/:name/scope":            {grants.Editor, "spec.scope", onSpec("/specs/shop/scope", "prefix=b")},
	"POST /specs/:name/archive":          {grants.Editor, "spec.archive", onSpec("/specs/shop/archive", "")},
	"POST /specs/:name/unarchive":        {grants.Editor, "spec.unarchive", onArchived("/specs/shop/unarchive")},
	"POST /specs/:name/move":             {grants.Editor, "spec.move", onTwoSpecs("/specs/shop/move", "base=1&item=topic:a&target=other&target_base=1")},
	"POST /account/password":             {grants.Viewer, "person.password", onTeam("/account/password", "current=correct+horse&password=another+one&again=another+one")},
	"POST /tokens":                       {grants.Viewer, "token.create", onTeam("/tokens", "label=ci&days=7")},
	"POST /tokens/:id/revoke":            {grants.Viewer, "token.revoke", onTeam("/tokens/1/revoke", "")},
	"POST /admin/people":                 {grants.Admin, "person.add", onTeam("/admin/people", "name=new&team=shop")},
	"POST /admin/people/:name/reset":     {grants.Admin, "person.reset", onTeam("/admin/people/editor/reset", "")},
	"POST /admin/people/:name/disable":   {grants.Admin, "person.disable", onTeam("/admin/people/editor/disable", "")},
	"POST /admin/people/:name/enable":    {grants.Admin, "person.enable", onTeam("/admin/people/gone/enable", "")},
	"POST /admin/teams":                  {grants.Admin, "team.add", onTeam("/admin/teams", "name=new")},
	"POST /admin/teams/:name/join":       {grants.Admin, "team.join", onTeam("/admin/teams/shop/join", "person=editor")},
	"POST /admin/teams/:name/leave":      {grants.Admin, "team.leave", onTeam("/admin/teams/shop/leave", "person=viewer")},
	"POST /admin/teams/:name/delete":     {grants.Admin, "team.delete", onTeam("/admin/teams/shop/delete", "")},
	"POST /admin/grants":                 {grants.Admin, "grant.add", onTeam("/admin/grants", "holder=team:shop&role=editor&prefix=shop.")},
	"POST /admin/grants/:id/withdraw":    {grants.Admin, "grant.withdraw", onTeam("/admin/grants/1/withdraw", "")},
	"POST /admin/new-cluster":            {grants.Admin, "cluster.add", onCluster("/admin/new-cluster", "name=new&approvals=1&properties=PROPERTIES")},
	"POST /admin/new-cluster/test":       {grants.Admin, "cluster.test", onCluster("/admin/new-cluster/test", "properties=PROPERTIES")},
	"POST /clusters/:name/test":          {grants.Admin, "cluster.test", onCluster("/clusters/extra/test", "properties=PROPERTIES")},
	"POST /clusters/:name/connection":    {grants.Admin, "cluster.edit", onCluster("/clusters/extra/connection", "properties=PROPERTIES")},
	"POST /clusters/:name/login":         {grants.Admin, "cluster.rotate", onCluster("/clusters/extra/login", "username=kastellan&password=PASSWORD")},
	"POST /clusters/:name/authorizer":    {grants.Admin, "cluster.authorizer", onCluster("/clusters/extra/authorizer", "super_users=User:admin&allow_everyone=false")},
	"POST /clusters/:name/approvals":     {grants.Admin, "cluster.approvals", onCluster("/clusters/extra/approvals", "approvals=3")},
	"POST /clusters/:name/lower":         {grants.Admin, "cluster.lower", onCluster("/clusters/extra/lower", "approvals=1")},
	"POST /clusters/:name/remove":        {grants.Admin, "cluster.remove", onCluster("/clusters/extra/remove", "confirm=extra")},
	"POST /clusters/:name/confirm":       {grants.Admin, "cluster.confirm", onOtherCluster},
	"POST /api/v1/changes/:id/emergency": {grants.Admin, "change.emergency", onChange(false, "/api/v1/changes/%d/emergency", `{"reason":"r"}`)},
	"POST /api/v1/changes/:id/review":    {grants.Approver, "change.review", onEmergency("/api/v1/changes/%d/review")},
	"PUT /api/v1/specs/:name":            {grants.Editor, "spec.save", onSpec("/api/v1/specs/new", "topics: []")},
	"POST /api/v1/changes":               {grants.Editor, "change.propose", onSpec("/api/v1/changes", `{"spec":"shop","cluster":"prod","reason":"r"}`)},
	"POST /api/v1/changes/:id/comment":   {grants.Editor, "change.comment", onChange(false, "/api/v1/changes/%d/comment", `{"comment":"c"}`)},
	"POST /api/v1/changes/:id/approve":   {grants.Approver, "change.approve", onChange(false, "/api/v1/changes/%d/approve", `{"digest":"DIGEST"}`)},
	"POST /api/v1/changes/:id/reject":    {grants.Approver, "change.reject", onChange(false, "/api/v1/changes/%d/reject", `{"comment":"c"}`)},
	"POST /api/v1/changes/:id/withdraw":  {grants.Editor, "change.withdraw", onChange(false, "/api/v1/changes/%d/withdraw", "")},
	"POST /api/v1/streams/:name/pause":   {grants.Editor, "stream.pause", onLostCheckpoint("/api/v1/streams/copy/pause", "")},
	"POST /api/v1/streams/:name/resume":  {grants.Editor, "stream.resume", onLostCheckpoint("/api/v1/streams/copy/resume", `{"reason":"r"}`)},
	"POST /api/v1/streams/:name/stop":    {grants.Editor, "stream.stop", onLostCheckpoint("/api/v1/streams/copy/stop", "")},
	"POST /api/v1/streams/:name/reset":   {grants.Editor, "stream.reset", onLostCheckpoint("/api/v1/streams/copy/reset", `{"partitions":[{"topic":"a","partition":0,"to":"oldest"}]}`)},
	"POST /api/v1/changes/:id/apply":     {grants.Editor, "change.apply", onChange(true, "/api/v1/changes/%d/apply", "")},

	"POST /api/v1/specs/:name/restore":           {grants.Editor, "spec.restore", onSpec("/api/v1/specs/shop/restore", `{"revision":1}`)},
	"POST /api/v1/specs/:name/rename":            {grants.Editor, "spec.rename", onSpec("/api/v1/specs/shop/rename", `{"name":"store"}`)},
	"PUT /api/v1/specs/:name/scope":              {grants.Editor, "spec.scope", onSpec("/api/v1/specs/shop/scope", `{"prefix":"b","clusters":[]}`)},
	"POST /api/v1/specs/:name/archive":           {grants.Editor, "spec.archive", onSpec("/api/v1/specs/shop/archive", "")},
	"POST /api/v1/specs/:name/unarchive":         {grants.Editor, "spec.unarchive", onArchived("/api/v1/specs/shop/unarchive")},
	"POST /api/v1/specs/:name/move":              {grants.Editor, "spec.move", onTwoSpecs("/api/v1/specs/shop/move", `{"base":1,"items":["topic:a"],"target":"other"}`)},
	"POST /api/v1/account/password":              {grants.Viewer, "person.password", onTeam("/api/v1/account/password", `{"current":"correct horse","password":"another one"}`)},
	"POST /api/v1/tokens":                        {grants.Viewer, "token.create", onTeam("/api/v1/tokens", `{"label":"ci","days":7,"password":"correct horse"}`)},
	"DELETE /api/v1/tokens/:id":                  {grants.Viewer, "token.revoke", onTeam("/api/v1/tokens/1", "")},
	"POST /api/v1/worker-tokens":                 {grants.Admin, "worker-token.create", onSpec("/api/v1/worker-tokens", `{"name":"east","password":"correct horse"}`)},
	"DELETE /api/v1/worker-tokens/:id":           {grants.Admin, "worker-token.revoke", onWorkerToken("/api/v1/worker-tokens/1")},
	"POST /api/v1/people":                        {grants.Admin, "person.add", onTeam("/api/v1/people", `{"name":"new","team":"shop","password":"correct horse"}`)},
	"POST /api/v1/people/:name/reset":            {grants.Admin, "person.reset", onTeam("/api/v1/people/editor/reset", `{"password":"correct horse"}`)},
	"POST /api/v1/people/:name/disable":          {grants.Admin, "person.disable", onTeam("/api/v1/people/editor/disable", "")},
	"POST /api/v1/people/:name/enable":           {grants.Admin, "person.enable", onTeam("/api/v1/people/gone/enable", "")},
	"POST /api/v1/teams":                         {grants.Admin, "team.add", onTeam("/api/v1/teams", `{"name":"new"}`)},
	"DELETE /api/v1/teams/:name":                 {grants.Admin, "team.delete", onTeam("/api/v1/teams/shop", "")},
	"PUT /api/v1/teams/:name/members/:person":    {grants.Admin, "team.join", onTeam("/api/v1/teams/shop/members/editor", "")},
	"DELETE /api/v1/teams/:name/members/:person": {grants.Admin, "team.leave", onTeam("/api/v1/teams/shop/members/viewer", "")},
	"POST /api/v1/grants":                        {grants.Admin, "grant.add", onTeam("/api/v1/grants", `{"team":"shop","role":"editor","prefix":"shop."}`)},
	"DELETE /api/v1/grants/:id":                  {grants.Admin, "grant.withdraw", onTeam("/api/v1/grants/1", "")},

	"POST /api/v1/clusters":                         {grants.Admin, "cluster.add", asJSON(onCluster("/api/v1/clusters", "name=new&approvals=1&properties=PROPERTIES"))},
	"POST /api/v1/connection-tests":                 {grants.Admin, "cluster.test", asJSON(onCluster("/api/v1/connection-tests", "properties=PROPERTIES"))},
	"POST /api/v1/clusters/:name/test":              {grants.Admin, "cluster.test", asJSON(onCluster("/api/v1/clusters/extra/test", "properties=PROPERTIES"))},
	"PUT /api/v1/clusters/:name/connection":         {grants.Admin, "cluster.edit", asJSON(onCluster("/api/v1/clusters/extra/connection", "properties=PROPERTIES"))},
	"PUT /api/v1/clusters/:name/login":              {grants.Admin, "cluster.rotate", onCluster("/api/v1/clusters/extra/login", `{"username":"kastellan","password":"PASSWORD"}`)},
	"PUT /api/v1/clusters/:name/authorizer":         {grants.Admin, "cluster.authorizer", onCluster("/api/v1/clusters/extra/authorizer", `{"super_users":["User:admin"]}`)},
	"PUT /api/v1/clusters/:name/approvals":          {grants.Admin, "cluster.approvals", onCluster("/api/v1/clusters/extra/approvals", `{"approvals":3}`)},
	"POST /api/v1/clusters/:name/approvals/confirm": {grants.Admin, "cluster.lower", onCluster("/api/v1/clusters/extra/approvals/confirm", `{"approvals":1}`)},
	"POST /api/v1/clusters/:name/confirm":           {grants.Admin, "cluster.confirm", asJSON(onOtherCluster)},
	"DELETE /api/v1/clusters/:name":                 {grants.Admin, "cluster.remove", onCluster("/api/v1/clusters/extra?confirm=extra", "")},
	"PUT /api/v1/clusters/:name/registry":           {grants.Admin, "registry.set", asJSON(onRegistry("/clusters/extra/registry"))},
	"POST /api/v1/clusters/:name/registry/test":     {grants.Admin, "registry.test", asJSON(onRegistry("/clusters/extra/registry/test"))},
	"DELETE /api/v1/clusters/:name/registry":        {grants.Admin, "registry.remove", asJSON(onRegistry("/clusters/extra/registry"))},
	"POST /api/v1/clusters/:name/access":            {grants.Editor, "change.propose", asJSON(onMissingACL)},
	"POST /api/v1/clusters/:name/client-checks":     {grants.Viewer, "client.check", asJSON(onClient)},

	"POST /clusters/:name/drift/put-back":        {grants.Editor, "change.propose", onDrift("/clusters/extra/drift/put-back?spec=shop", "reason=r")},
	"POST /clusters/:name/drift/adopt":           {grants.Editor, "change.propose", onDrift("/clusters/extra/drift/adopt?spec=shop", "reason=r")},
	"POST /api/v1/clusters/:name/drift/put-back": {grants.Editor, "change.propose", onDrift("/api/v1/clusters/extra/drift/put-back", `{"spec":"shop","reason":"r"}`)},
	"POST /api/v1/clusters/:name/drift/adopt":    {grants.Editor, "change.propose", onDrift("/api/v1/clusters/extra/drift/adopt", `{"spec":"shop","reason":"r"}`)},

	"POST /changes/:id/cancel":          {grants.Editor, "change.cancel", onMove(false, "/changes/%d/cancel", "")},
	"POST /changes/:id/throttle":        {grants.Editor, "change.throttle", onMove(false, "/changes/%d/throttle", "throttle=2kB")},
	"POST /changes/:id/give-up":         {grants.Admin, "change.give-up", onMove(true, "/changes/%d/give-up", "")},
	"POST /api/v1/changes/:id/cancel":   {grants.Editor, "change.cancel", onMove(false, "/api/v1/changes/%d/cancel", "")},
	"POST /api/v1/changes/:id/throttle": {grants.Editor, "change.throttle", onMove(false, "/api/v1/changes/%d/throttle", `{"throttle":2000}`)},
	"POST /api/v1/changes/:id/give-up":  {grants.Admin, "change.give-up", onMove(true, "/api/v1/changes/%d/give-up", "")},
	"POST /changes/:id/revert":          {grants.Editor, "change.propose", onApplied("/changes/%d/revert", "reason=r")},
	"POST /api/v1/changes/:id/revert":   {grants.Editor, "change.propose", onApplied("/api/v1/changes/%d/revert", `{"reason":"r"}`)},

	"POST /api/v1/specs/:name/promotions": {grants.Editor, "change.propose", onAppliedSpec},

	"POST /clusters/:name/topics/:topic/messages/new":                   {grants.Admin, "message.produce", onRecords("/clusters/prod/topics/a/messages/new", "value=v")},
	"POST /clusters/:name/topics/:topic/messages/search":                {grants.Admin, "message.search", onRecords("/clusters/prod/topics/a/messages/search", "text=v")},
	"POST /clusters/:name/topics/:topic/messages/searches/:id/continue": {grants.Admin, "message.search", onRecords("/clusters/prod/topics/a/messages/searches/ID/continue", "")},
	"POST /api/v1/clusters/:name/topics/:topic/messages":                {grants.Admin, "message.produce", onRecords("/api/v1/clusters/prod/topics/a/messages", `{"tombstone":true}`)},
	"POST /api/v1/clusters/:name/topics/:topic/searches":                {grants.Admin, "message.search", onRecords("/api/v1/clusters/prod/topics/a/searches", `{"text":"v"}`)},
	"POST /api/v1/clusters/:name/topics/:topic/searches/:id/continue":   {grants.Admin, "message.search", onRecords("/api/v1/clusters/prod/topics/a/searches/ID/continue", "")},

	"POST /admin/identities/:id/admit":  {grants.Admin, "person.add", onNewcomer("/admin/identities/1/admit", "name=sam")},
	"POST /admin/identities/:id/link":   {grants.Admin, "person.link", onNewcomer("/admin/identities/1/link", "person=local")},
	"POST /admin/identities/:id/forget": {grants.Admin, "person.unlink", onNewcomer("/admin/identities/1/forget", "")},
	"POST /api/v1/identities/:id/admit": {grants.Admin, "person.add", onNewcomer("/api/v1/identities/1/admit", `{"person":"sam","password":"correct horse"}`)},
	"POST /api/v1/identities/:id/link":  {grants.Admin, "person.link", onNewcomer("/api/v1/identities/1/link", `{"person":"local","password":"correct horse"}`)},
	"DELETE /api/v1/identities/:id":     {grants.Admin, "person.unlink", onNewcomer("/api/v1/identities/1", "")},

	"POST /clusters/:name/access": {grants.Editor, "change.propose", onMissingACL},
	"POST /clusters/:name/client": {grants.Viewer, "client.check", onClient},

	"POST /admin/webhooks/:name/test":   {grants.Admin, "webhook.test", onFailedDelivery("/admin/webhooks/chat/test")},
	"POST /admin/deliveries/:id/retry":  {grants.Admin, "webhook.retry", onFailedDelivery("/admin/deliveries/1/retry")},
	"POST /api/v1/webhooks/:name/test":  {grants.Admin, "webhook.test", onFailedDelivery("/api/v1/webhooks/chat/test")},
	"POST /api/v1/deliveries/:id/retry": {grants.Admin, "webhook.retry", onFailedDelivery("/api/v1/deliveries/1/retry")},

	"POST /clusters/:name/registry":        {grants.Admin, "registry.set", onRegistry("/clusters/extra/registry")},
	"POST /clusters/:name/registry/test":   {grants.Admin, "registry.test", onRegistry("/clusters/extra/registry/test")},
	"POST /clusters/:name/registry/remove": {grants.Admin, "registry.remove", onRegistry("/clusters/extra/registry/remove")},

	"POST /workers/:id/forget":        {grants.Admin, "worker.forget", onSilentWorker("/workers/%s/forget")},
	"POST /api/v1/workers/:id/forget": {grants.Admin, "worker.forget", onSilentWorker("/api/v1/workers/%s/forget")},
	"POST /worker-tokens":             {grants.Admin, "worker-token.create", onSpec("/worker-tokens", "name=east")},
	"POST /worker-tokens/:id/revoke":  {grants.Admin, "worker-token.revoke", onWorkerToken("/worker-tokens/1/revoke")},

	"POST /clusters/:name/users":                {grants.Editor, "change.propose", onSpec("/clusters/prod/users", "name=app&mechanisms=SCRAM-SHA-256&reason=r")},
	"POST /clusters/:name/users/rotate":         {grants.Editor, "change.propose", onSpec("/clusters/prod/users/rotate", "name=app&reason=r")},
	"POST /clusters/:name/users/delete":         {grants.Editor, "change.propose", onSpec("/clusters/prod/users/delete", "name=app&reason=r")},
	"POST /clusters/:name/tokens":               {grants.Editor, "change.propose", onSpec("/clusters/prod/tokens", "owner=User:app&reason=r")},
	"POST /clusters/:name/tokens/renew":         {grants.Editor, "change.propose", onSpec("/clusters/prod/tokens/renew", "id=a&reason=r")},
	"POST /clusters/:name/tokens/expire":        {grants.Editor, "change.propose", onSpec("/clusters/prod/tokens/expire", "id=a&reason=r")},
	"POST /changes/:id/secret":                  {grants.Editor, "secret.collect", onNewUser("/changes/%d/secret")},
	"POST /api/v1/clusters/:name/users":         {grants.Editor, "change.propose", onSpec("/api/v1/clusters/prod/users", `{"name":"app","reason":"r"}`)},
	"POST /api/v1/clusters/:name/users/rotate":  {grants.Editor, "change.propose", onSpec("/api/v1/clusters/prod/users/rotate", `{"name":"app","reason":"r"}`)},
	"POST /api/v1/clusters/:name/users/delete":  {grants.Editor, "change.propose", onSpec("/api/v1/clusters/prod/users/delete", `{"name":"app","reason":"r"}`)},
	"POST /api/v1/clusters/:name/tokens":        {grants.Editor, "change.propose", onSpec("/api/v1/clusters/prod/tokens", `{"owner":"User:app","reason":"r"}`)},
	"POST /api/v1/clusters/:name/tokens/renew":  {grants.Editor, "change.propose", onSpec("/api/v1/clusters/prod/tokens/renew", `{"id":"a","reason":"r"}`)},
	"POST /api/v1/clusters/:name/tokens/expire": {grants.Editor, "change.propose", onSpec("/api/v1/clusters/prod/tokens/expire", `{"id":"a","reason":"r"}`)},
	"POST /api/v1/changes/:id/secret":           {grants.Editor, "secret.collect", onNewUser("/api/v1/changes/%d/secret")},

	"POST /clusters/:name/groups/group/reset":          {grants.Editor, "change.propose", onGroup("/clusters/extra/groups/group/reset?name=g&to=latest", "reason=r")},
	"POST /clusters/:name/groups/group/delete":         {grants.Editor, "change.propose", onGroup("/clusters/extra/groups/group/delete?name=g", "reason=r")},
	"POST /api/v1/clusters/:name/groups/:group/reset":  {grants.Editor, "change.propose", onGroup("/api/v1/clusters/extra/groups/g/reset", `{"to":"latest","reason":"r"}`)},
	"POST /api/v1/clusters/:name/groups/:group/delete": {grants.Editor, "change.propose", onGroup("/api/v1/clusters/extra/groups/g/delete", `{"reason":"r"}`)},

	"POST /streams/:name/cut-over":        {grants.Editor, "change.propose", onLostCheckpoint("/streams/copy/cut-over", "way=lost&reason=r")},
	"POST /streams/:name/reopen":          {grants.Editor, "change.propose", onLostCheckpoint("/streams/copy/reopen", "reason=r")},
	"POST /api/v1/streams/:name/cut-over": {grants.Editor, "change.propose", onLostCheckpoint("/api/v1/streams/copy/cut-over", `{"reason":"r","source_lost":true}`)},
	"POST /api/v1/streams/:name/reopen":   {grants.Editor, "change.propose", onLostCheckpoint("/api/v1/streams/copy/reopen", `{"reason":"r"}`)},

	"POST /streams/:name/pause":             {grants.Editor, "stream.pause", onLostCheckpoint("/streams/copy/pause", "")},
	"POST /streams/:name/resume":            {grants.Editor, "stream.resume", onLostCheckpoint("/streams/copy/resume", "")},
	"POST /streams/:name/stop":              {grants.Editor, "stream.stop", onLostCheckpoint("/streams/copy/stop", "")},
	"POST /streams/:name/partitions/pause":  {grants.Editor, "stream.pause", onLostCheckpoint("/streams/copy/partitions/pause", "partition=a:1")},
	"POST /streams/:name/partitions/resume": {grants.Editor, "stream.resume", onLostCheckpoint("/streams/copy/partitions/resume", "partition=a:1")},
	"POST /streams/:name/reset":             {grants.Editor, "stream.reset", onLostCheckpoint("/streams/copy/reset", "to=oldest&halt=a:0")},
}

// previews are sent as POST for their size, and write nothing. The login and
// the page of a one-time link are the other exceptions: they come before a session.
var previews = []string{
	"POST /editor", "POST /editor/check", "POST /editor/preview", "POST /editor/map", "POST /editor/template",
	"POST /specs/:name/preview", "POST /specs/:name/move/preview", "POST /new-stream",
}

func (s *site) audited(actor grants.Role, action, outcome string) int {
	page := must(s.Audit.Search(s.t.Context(), s.actors[grants.Admin], audit.Query{Actor: string(actor), Action: action}, 1000))
	return len(slices.DeleteFunc(page.Entries, func(e store.Entry) bool { return e.Outcome != outcome || e.Via == service.ViaCommand }))
}

func TestEveryRouteThatWritesIsGuardedAndAudited(t *testing.T) {
	t.Parallel()
	found := 0
	for _, route := range fakeSite(t).Routes().Routes() {
		name := route.Method + " " + route.Path
		if isForWorkers(route.Path) || name == resetPreview || cancelsASearch(route.Path) {
			continue
		}
		if route.Method == http.MethodGet || route.Method == "echo_route_not_found" || name == "POST /login" || name == "POST /welcome" || slices.Contains(previews, name) || slices.Contains(dryRuns, name) || slices.Contains(driftChecks, name) || isRefresh(name) {
			continue
		}
		w, known := writes[name]
		if !known {
			t.Errorf("%s is not in this test's table", name)
			continue
		}
		found++
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w.check(t, route.Method)
		})
	}
	if found != len(writes) {
		t.Errorf("found %d of the %d routes in the table", found, len(writes))
	}
}

func (w write) check(t *testing.T, method string) {
	t.Helper()
	s := quickSite(t)
	path, body := w.prepare(s)
	isAPI := strings.HasPrefix(path, api.Prefix)
	sendAs := func(role grants.Role) reply {
		if isAPI {
			return s.script(role).send(method, path, body).fits(t, method, path)
		}
		c := s.signedIn(role)
		return c.send(method, path, body+"&csrf="+c.csrf)
	}
	done := func() int { return s.audited("", w.action, store.OutcomeOK) }
	before := done()

	s.stranger().send(method, path, body).want(t, http.StatusUnauthorized)
	if isAPI {
		s.signedIn(grants.Admin).send(method, path, body).want(t, http.StatusUnauthorized)
	} else {
		s.signedIn(grants.Admin).send(method, path, body).want(t, http.StatusForbidden, "CSRF")
		s.signedIn(grants.Admin).send(method, path, body+"&csrf="+s.signedIn(grants.Viewer).csrf).want(t, http.StatusForbidden, "CSRF")
		s.script(grants.Admin).send(method, path, body).want(t, http.StatusUnauthorized)
	}
	for _, role := range grants.Roles()[:slices.Index(grants.Roles(), w.needs)] {
		sendAs(role).want(t, http.StatusForbidden)
		if s.audited(role, w.action, store.OutcomeRefused) != 1 {
			t.Errorf("the refusal of %s is not in the audit log", role)
		}
	}
	if done() != before {
		t.Fatal("a refused request was carried out")
	}
	if w.needs == grants.Admin && !strings.Contains(path, "/emergency") && !strings.Contains(path, "/give-up") && !strings.HasPrefix(w.action, "message.") {
		s.person("narrow", grants.Grant{Role: grants.Admin, Cluster: "prod"})
		sendAs("narrow").want(t, http.StatusForbidden)
	}
	// A move is in the history of both specs.
	entries := 1
	if w.action == "spec.move" {
		entries = 2
	}
	r := sendAs(w.needs)
	if r.status >= http.StatusBadRequest || done() != before+entries {
		t.Errorf("as %s: status %d, and %d audit entries", w.needs, r.status, done()-before)
	}
	r.notePage(method, path)
}

func TestPreviewsNeedASessionAndWriteNothing(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("shop", "topics: [{name: a}]")
	editor, form := s.signedIn(grants.Editor), url.Values{
		"text": {"topics: [{name: a, clusters: [live]}]"}, "cluster": {"prod"}, "map_from": {"live"}, "map_to": {"prod"},
		"template": {"state"}, "base": {"1"}, "name": {"shop"}, "item": {"topic:a"}, "target": {"other"}, "relist": {"1"},
	}
	s.save("other", "topics: []")
	before := s.audited(grants.Editor, "", store.OutcomeOK)
	for _, route := range previews {
		path := strings.Replace(strings.TrimPrefix(route, "POST "), ":name", "shop", 1)
		s.stranger().form(path, form).want(t, http.StatusUnauthorized)
		editor.send(http.MethodPost, path, form.Encode()).want(t, http.StatusForbidden)
		editor.form(path, form).want(t, http.StatusOK).notePage(http.MethodPost, path)
	}
	if s.audited(grants.Editor, "", store.OutcomeOK) != before {
		t.Error("a preview was audited as a write")
	}
}

func TestEveryRouteThatReadsNeedsALogin(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	for _, route := range s.Routes().Routes() {
		if route.Method != http.MethodGet || slices.Contains([]string{"/login", accounts.SSOPath, accounts.CallbackPath, "/welcome", "/healthz", "/readyz", "/metrics", specSchemaPath, "/static/*", api.DocumentPath}, route.Path) {
			continue
		}
		r := s.stranger().get(strings.NewReplacer(":name", "prod", ":id", "1").Replace(route.Path))
		if r.status != http.StatusUnauthorized && !strings.HasPrefix(r.header.Get("Location"), "/login?") {
			t.Errorf("%s answers %d with no login", route.Path, r.status)
		}
	}
	s.stranger().get("/healthz").want(t, http.StatusOK, "ok")
}
