package ui

import (
	"github.com/labstack/echo/v4"

	"kastellan/handlers"
	"kastellan/kafka/spec"
	"kastellan/views"
)

// maxEditorBody has room for a text at the limit and an uploaded file beside it, so that a
// spec that is too large comes back in the editor with its error.
const maxEditorBody = 2*spec.MaxBytes + 2*handlers.MaxBody

// router adds routes that need a session, and with POST its CSRF token.
type router struct {
	ui   *UI
	echo *echo.Echo
}

func (r router) get(path string, h handler) {
	r.echo.GET(path, r.ui.adapt(h), r.ui.requireSession)
}

func (r router) post(path string, h handler) {
	r.postUpTo(handlers.MaxBody, path, h)
}

func (r router) postUpTo(limit int64, path string, h handler) {
	r.echo.POST(path, r.ui.adapt(h), r.ui.requireSession, parseForm(limit), r.ui.requireCSRF)
}

// Register adds the routes. Only the logins and the page of a one-time link need no session.
func (u *UI) Register(e *echo.Echo) {
	e.GET("/login", u.adapt(u.loginPage))
	e.POST("/login", u.adapt(u.login), parseForm(handlers.MaxBody))
	e.GET("/welcome", u.adapt(u.welcomePage))
	e.POST("/welcome", u.adapt(u.welcome), parseForm(handlers.MaxBody))

	r := router{u, e}
	r.get("/", u.inbox)
	r.post("/logout", u.logout)
	r.get("/account", u.accountPage)
	r.post("/account/password", u.changePassword)
	r.post("/tokens", u.createToken)
	r.post("/tokens/:id/revoke", u.revokeToken)

	r.get("/audit", u.auditPage)
	r.get("/audit/export", u.auditExport)
	r.get("/audit/verify", u.auditVerify)

	u.registerSpecs(r)
	u.registerChanges(r)
	u.registerMoves(r)
	u.registerPromotion(r)
	u.registerClusters(r)
	u.registerClient(r)
	u.registerExport(r)
	u.registerDrift(r)
	u.registerHistory(r)
	u.registerAccess(r)
	u.registerQuotas(r)
	u.registerPolicies(r)
	u.registerStreams(r)
	u.registerWorkers(r)
	u.registerFailover(r)
	u.registerAdmin(r)
	u.registerSSO(e, r)
	u.registerWebhooks(r)
	u.registerCredentials(r)
	u.registerFinder(r)
	u.registerSchemas(r)
	u.registerMessages(r)
	u.registerGroups(r)
	u.registerBrowse(r)
}

func (u *UI) registerSpecs(r router) {
	r.get("/specs", u.specList)
	r.get("/specs/:name", u.specText)
	r.get("/specs/:name/history", u.specHistory)
	r.get("/specs/:name/compare", u.specCompare)
	r.get("/specs/:name/changes", u.specChanges)
	r.get("/specs/:name/download", u.download)
	r.post("/specs/:name/restore", u.restore)

	r.get("/editor", u.newSpec)
	r.get("/specs/:name/edit", u.editSpec)
	r.postUpTo(maxEditorBody, "/specs", u.save)
	r.postUpTo(maxEditorBody, "/editor", u.rework(asSent))
	r.postUpTo(maxEditorBody, "/editor/template", u.rework(useTemplate))
	r.postUpTo(maxEditorBody, "/editor/check", u.check)
	r.postUpTo(maxEditorBody, "/editor/preview", u.editorPreview)
	r.postUpTo(maxEditorBody, "/editor/map", u.rework(u.mapClusters))

	r.get("/specs/:name/settings", named(u.specSettings))
	r.post("/specs/:name/rename", u.rename)
	r.post("/specs/:name/scope", u.setScope)
	r.post("/specs/:name/archive", u.setArchived(true))
	r.post("/specs/:name/unarchive", u.setArchived(false))
	r.get("/specs/:name/move", named(u.moveChoice))
	r.post("/specs/:name/move/preview", u.previewMove)
	r.post("/specs/:name/move", u.move)
}

func (u *UI) registerChanges(r router) {
	r.get("/specs/:name/preview", u.previewPage)
	r.post("/specs/:name/preview", u.previewPage)
	r.post("/changes", u.propose)

	r.get("/changes", u.changeList)
	r.get("/changes/:id", u.changePage)
	r.get("/changes/:id/progress", u.progress)
	r.post("/changes/:id/comment", u.withComment(u.Changes.Comment))
	r.post("/changes/:id/approve", u.approve)
	r.post("/changes/:id/reject", u.withComment(u.Changes.Reject))
	r.post("/changes/:id/withdraw", u.withComment(u.Changes.Withdraw))
	r.post("/changes/:id/apply", u.apply)
	r.post("/changes/:id/emergency", u.applyInEmergency)
	r.post("/changes/:id/review", u.withComment(u.Changes.Review))
}

func (u *UI) registerClusters(r router) {
	r.get("/clusters/:name", named(u.cluster))
	r.get("/admin/clusters", u.adminPage(views.ClustersPage))
	r.get("/admin/new-cluster", u.newCluster(nil).show)
	r.post("/admin/new-cluster", u.addCluster)
	r.post("/admin/new-cluster/test", u.testCluster)
	r.get("/clusters/:name/settings", named(u.clusterSettings))
	r.post("/clusters/:name/test", u.testCluster)
	r.post("/clusters/:name/connection", u.editCluster)
	r.post("/clusters/:name/login", u.rotateLogin)
	r.post("/clusters/:name/authorizer", u.setAuthorizer)
	r.post("/clusters/:name/approvals", u.setApprovals)
	r.post("/clusters/:name/lower", u.confirmApprovals)
	r.post("/clusters/:name/confirm", u.confirmClusterID)
	r.post("/clusters/:name/remove", u.removeCluster)
}

func (u *UI) registerAdmin(r router) {
	r.get("/admin/people", u.people().show)
	r.post("/admin/people", u.invite)
	r.get("/admin/people/:name", named(u.person))
	r.post("/admin/people/:name/reset", u.resetPassword)
	r.post("/admin/people/:name/disable", u.setDisabled(true))
	r.post("/admin/people/:name/enable", u.setDisabled(false))

	r.get("/admin/teams", u.teams().show)
	r.post("/admin/teams", u.addTeam)
	r.get("/admin/teams/:name", named(u.team))
	r.post("/admin/teams/:name/join", u.setMember(true))
	r.post("/admin/teams/:name/leave", u.setMember(false))
	r.post("/admin/teams/:name/delete", u.deleteTeam)

	r.get("/admin/grants", u.grants().show)
	r.post("/admin/grants", u.addGrant)
	r.post("/admin/grants/:id/withdraw", u.withdrawGrant)
	r.get("/admin/tokens", u.tokens().show)
}
