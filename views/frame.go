// Package views renders pages from plain values. It does no I/O.
package views

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/timeline"
	"kastellan/store"
)

// Assets says which static files a page links to.
type Assets struct {
	// Version changes with their content, so that browsers can keep them for good.
	Version string
	// Script is false in a build without the JavaScript bundle. Every page works without it.
	Script bool
}

// Frame is what every page of a signed-in person has around it.
type Frame struct {
	Assets
	Person store.Person
	// Rights only choose what a page offers. The services decide.
	Rights grants.Rights
	CSRF   string
	// URL is the page's address, which holds its search, filter and page number.
	URL      *url.URL
	Clusters []kafka.Cluster
	Inbox    int
	Drift    DriftCounts
	Outcome
	// NoPasswords is set if local logins are off.
	NoPasswords bool
	// reloadSeconds, if above 0, is how soon the page loads itself again in a browser without scripts.
	reloadSeconds int
	// inAccess is set on a cluster's access pages.
	inAccess bool
	// inDrift is set on its pages of drift.
	inDrift bool
	// historyOn is the cluster whose timelines a diff links to, and subject is the object whose timeline an access page does.
	historyOn string
	subject   timeline.Object
	// aboutPrefix is set if the subject's name is one that ACLs use as a prefix, and so may well be no topic's.
	aboutPrefix bool
}

func (f Frame) reloadingAfter(seconds int) Frame {
	f.reloadSeconds = seconds
	return f
}

func (f Frame) reloadingWhile(underWay bool) Frame {
	if underWay {
		return f.reloadingAfter(3)
	}
	return f
}

// cluster has only a name if the person has no grant on it.
func (f Frame) cluster(name string) kafka.Cluster {
	if i := slices.IndexFunc(f.Clusters, func(c kafka.Cluster) bool { return c.Name == name }); i >= 0 {
		return f.Clusters[i]
	}
	return kafka.Cluster{Name: name}
}

func clusterNames(f Frame) []string {
	names := make([]string, len(f.Clusters))
	for i, cluster := range f.Clusters {
		names[i] = cluster.Name
	}
	return names
}

func (f Frame) canEdit() bool {
	return f.Rights.Somewhere(grants.Editor)
}

func (f Frame) canSave(spec store.Revision) bool {
	return f.Rights.Cover(grants.Editor, spec.Scope) && !spec.Archived
}

func (f Frame) isAdmin() bool {
	return f.Rights.Everywhere(grants.Admin)
}

// undecided lists the clusters that wait for a word from this person.
func (f Frame) undecided() []kafka.Cluster {
	return slices.DeleteFunc(slices.Clone(f.Clusters), func(c kafka.Cluster) bool {
		return !f.isAdmin() || c.Status != kafka.OtherCluster && (c.LowerBy == "" || c.LowerBy == f.Person.Name)
	})
}

func (f Frame) waiting() int {
	return f.Inbox + len(f.undecided())
}

// under reports whether the page belongs to a section of the sidebar.
func (f Frame) under(path string) bool {
	return f.URL.Path == path || path != "/" && strings.HasPrefix(f.URL.Path, path+"/")
}

func (f Frame) param(name string) string {
	return f.URL.Query().Get(name)
}

// with is this page's address with some parameters replaced. They come in pairs, and an empty value removes one.
func (f Frame) with(pairs ...string) string {
	return address(f.URL.Path, f.URL.Query(), append(pairs, "done", "")...)
}

func address(path string, query url.Values, pairs ...string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Del(pairs[i]); pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// SpecURL is a page of a spec, such as "/history", with pairs of parameters.
func SpecURL(name, page string, pairs ...string) string {
	return address("/specs/"+name+page, url.Values{}, pairs...)
}

func revisionURL(name string, number int) string {
	return SpecURL(name, "", "revision", strconv.Itoa(number))
}

func lineURL(name string, number, line int) string {
	return SpecURL(name, "", "revision", strconv.Itoa(number), "page", strconv.Itoa((line-1)/linesPerPage+1)) + "#L" + strconv.Itoa(line)
}

// ChangeURL is the page of a change.
func ChangeURL(id int64) string {
	return fmt.Sprintf("/changes/%d", id)
}

// PersonURL is an admin's page of a person.
func PersonURL(name string) string {
	return address("/admin/people/"+name, nil)
}

// TeamURL is the page of a team.
func TeamURL(name string) string {
	return address("/admin/teams/"+name, nil)
}

// ClusterURL is the page of a cluster.
func ClusterURL(name string) string {
	return address("/clusters/"+name, nil)
}

func auditURL(pairs ...string) string {
	return address("/audit", url.Values{}, pairs...)
}

// paging is one page of a list that is in memory.
type paging struct {
	// param holds the page's number in the address.
	param         string
	number, count int
}

func (f Frame) paging(param string, pages int) paging {
	number, _ := strconv.Atoi(f.param(param))
	return paging{param: param, number: max(1, min(number, pages)), count: pages}
}

// pageOf cuts out the page that the address asks for.
func pageOf[T any](f Frame, param string, items []T, size int) ([]T, paging) {
	p := f.paging(param, (len(items)+size-1)/size)
	return items[(p.number-1)*size : min(p.number*size, len(items))], p
}
