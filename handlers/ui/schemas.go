package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/views"
)

func (u *UI) registerSchemas(r router) {
	r.get("/clusters/:name/schemas", u.ofRegistry(u.subjects))
	r.get("/clusters/:name/schemas/subject", u.ofRegistry(u.subject))
	r.get("/clusters/:name/schemas/subject/compare", u.ofRegistry(u.compareVersions))
	r.get("/clusters/:name/schemas/id", u.ofRegistry(u.schemaByID))
	r.post("/clusters/:name/schemas/refresh", refreshing(u.Schemas.Refresh))

	r.get("/clusters/:name/registry", named(func(name string) place { return u.registrySettings(name, nil) }))
	r.post("/clusters/:name/registry", u.setRegistry)
	r.post("/clusters/:name/registry/test", u.testRegistry)
	r.post("/clusters/:name/registry/remove", u.removeRegistry)
}

// ofRegistry shows a page that needs a cluster's registry, or else why that can't be read.
func (u *UI) ofRegistry(read func(ctx context.Context, r request, cluster string) (pageFunc, error)) handler {
	return func(ctx context.Context, r request) error {
		cluster := r.Param("name")
		if err := u.Clusters.Require(r.actor, cluster); err != nil {
			return err
		}
		if !u.Clusters.HasRegistry(cluster) {
			return u.page(ctx, r, http.StatusOK, func(f views.Frame) templ.Component { return views.NoRegistryPage(f, cluster) })
		}
		page, err := read(ctx, r, cluster)
		if service.Is(err, service.Unavailable) {
			return u.page(ctx, r, http.StatusBadGateway, func(f views.Frame) templ.Component { return views.RegistryDownPage(f, cluster, err.Error()) })
		} else if err != nil {
			return err
		}
		return u.page(ctx, r, http.StatusOK, page)
	}
}

func (u *UI) subjects(ctx context.Context, r request, cluster string) (pageFunc, error) {
	list, err := u.Schemas.List(ctx, r.actor, cluster)
	topics, _ := u.Browse.Known(r.actor, cluster)
	return func(f views.Frame) templ.Component { return views.SubjectsPage(f, cluster, list, topics) }, err
}

func (u *UI) subject(ctx context.Context, r request, cluster string) (pageFunc, error) {
	version, err := r.number("version")
	if err != nil {
		return nil, err
	}
	view := views.Subject{Cluster: cluster}
	view.Subject, err = u.Schemas.Subject(ctx, r.actor, cluster, r.QueryParam("name"), version)
	topics, age := u.Browse.Known(r.actor, cluster)
	topic, _ := kafka.TopicOf(r.QueryParam("name"))
	view.NoSuchTopic = !age.ReadAt.IsZero() && !slices.Contains(topics, topic)
	return func(f views.Frame) templ.Component { return views.SubjectPage(f, view) }, err
}

func (u *UI) compareVersions(ctx context.Context, r request, cluster string) (pageFunc, error) {
	from, fromErr := r.number("from")
	to, toErr := r.number("to")
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	c, err := u.Schemas.Compare(ctx, r.actor, cluster, r.QueryParam("name"), from, to)
	return func(f views.Frame) templ.Component {
		return views.CompareVersionsPage(f, cluster, c.Versions, c.From, c.To)
	}, err
}

func (u *UI) schemaByID(ctx context.Context, r request, cluster string) (pageFunc, error) {
	id, err := r.requiredNumber("id")
	if err != nil {
		return nil, err
	}
	found, err := u.Schemas.ByID(ctx, r.actor, cluster, id)
	return func(f views.Frame) templ.Component { return views.SchemaByIDPage(f, cluster, found) }, err
}
