package clusters

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kastellan/handlers/service"
	"kastellan/kafka"
	"kastellan/kafka/grants"
	"kastellan/kafka/plan"
	"kastellan/kafka/spec"
	"kastellan/kafka/usertext"
)

// Selection is the part of a cluster to export.
type Selection struct {
	Cluster, Prefix string
	// WithOwned also takes what specs own already.
	WithOwned bool
	// WithQuotas also takes quotas, which no prefix covers.
	WithQuotas bool
	// Only, if set, has the objects to take.
	Only map[plan.Object]bool
}

// Export reads a cluster afresh, and writes what the actor may see of the selection as a spec.
func (s *Service) Export(ctx context.Context, actor service.Actor, asked Selection) (kafka.Export, error) {
	if err := s.Require(actor, asked.Cluster); err != nil {
		return kafka.Export{}, err
	}
	covered := actor.Rights.On(grants.Viewer, asked.Cluster)
	export, err := narrowExport(asked, covered)
	if err != nil {
		return kafka.Export{}, err
	}
	if err := s.mayExportQuotas(actor, asked); err != nil {
		return kafka.Export{}, err
	}
	selected := func(name string) bool { return strings.HasPrefix(name, export.Prefix) && covered.Cover(name) }
	state, names, err := s.readSelected(ctx, asked, selected)
	if err != nil {
		return kafka.Export{}, err
	}
	claims, err := s.db.Claims(ctx, state.ClusterID)
	if err != nil {
		return kafka.Export{}, err
	}
	owned := make(map[plan.Object]bool, len(claims))
	for _, claim := range claims {
		owned[claim.Object] = true
	}
	takes := func(object plan.Object, count *int) bool {
		if asked.Only != nil && !asked.Only[object] {
			return false
		}
		if owned[object] {
			*count++
		}
		return asked.WithOwned || !owned[object]
	}
	var topics []kafka.Topic
	for _, name := range names {
		// One that was deleted since the listing is gone. One that is denied has no configs, which the export says.
		if topic := state.Topics[name]; !state.Absent[name] && takes(plan.Object{Kind: plan.KindTopic, Key: name}, &export.OwnedTopics) {
			topic.Name = name
			topics = append(topics, topic)
		}
	}
	var acls []kafka.ACL
	for acl := range state.ACLs {
		if selected(grants.NameOf(acl.Resource)) && takes(plan.Object{Kind: plan.KindACL, Key: acl.Key()}, &export.OwnedBindings) {
			acls = append(acls, acl)
		}
	}
	quotas := maps.Clone(state.Quotas)
	maps.DeleteFunc(quotas, func(entity kafka.QuotaEntity, _ kafka.QuotaValues) bool {
		return !takes(plan.Object{Kind: plan.KindQuota, Key: entity.Key()}, &export.OwnedQuotas)
	})
	if export.LeftOut = quotasLeftOut(state); asked.Only != nil {
		export.LeftOut = append(export.LeftOut, "It has only objects that were chosen among those that no spec manages.")
	}
	export.Principal, export.ACLAccess = state.Principal, state.ACLAccess
	return s.writeExport(export, topics, acls, quotas)
}

// narrowExport fits a selection to the names that the actor may see.
func narrowExport(asked Selection, covered grants.Names) (kafka.Export, error) {
	export := kafka.Export{Cluster: asked.Cluster, Prefix: asked.Prefix, WithOwned: asked.WithOwned, WithQuotas: asked.WithQuotas}
	if err := grants.CheckPrefix(asked.Prefix); err != nil {
		return export, service.BadField("prefix", "%v", err)
	}
	if covered.Cover(asked.Prefix) {
		return export, nil
	}
	parts := slices.DeleteFunc(covered.Prefixes(), func(prefix string) bool { return !strings.HasPrefix(prefix, asked.Prefix) })
	switch len(parts) {
	case 0:
		return export, &service.Error{Kind: service.Forbidden, Field: "prefix", Message: fmt.Sprintf(
			"your grants on %s cover no name that starts with %s", asked.Cluster, usertext.Quote(asked.Prefix))}
	case 1:
		export.Prefix = parts[0]
	default:
		export.Parts = parts
	}
	return export, nil
}

// readSelected reads twice, since configs are asked for by name.
func (s *Service) readSelected(ctx context.Context, asked Selection, selected func(string) bool) (*kafka.State, []string, error) {
	listing, err := s.Read(ctx, asked.Cluster, kafka.Scope{})
	if err != nil {
		return nil, nil, err
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(listing.Topics)), func(name string) bool {
		return !selected(name) || listing.Topics[name].Internal || kafka.IsInternalTopic(name)
	})
	state, err := s.Read(ctx, asked.Cluster, kafka.Scope{Topics: names, ACLs: true, Quotas: asked.WithQuotas})
	return state, names, err
}

func (s *Service) writeExport(export kafka.Export, topics []kafka.Topic, acls []kafka.ACL, quotas kafka.Quotas) (kafka.Export, error) {
	switch export.ACLAccess {
	case kafka.ACLsListed:
	case kafka.ACLsNoAuthorizer:
		export.LeftOut = append(export.LeftOut, "The cluster has no authorizer, so it holds no ACLs, and every client may do anything.")
	default:
		export.LeftOut = append(export.LeftOut, "All ACLs are left out, since "+export.Principal+" may not list them; that takes describe on the cluster.")
	}
	heading := exportHeading(export)
	if s.HasRegistry(export.Cluster) {
		heading += "\nThe subjects of the cluster's Schema Registry are not exported."
	}
	s.exporting.Lock()
	defer s.exporting.Unlock()
	written, err := spec.Export(topics, acls, spec.ExportOptions{Clusters: []string{export.Cluster}, Heading: heading, Quotas: quotas})
	if err != nil {
		return kafka.Export{}, service.Errorf(service.Invalid, "%v; try a longer prefix", err)
	}
	export.Text, export.Topics, export.Bindings, export.Quotas = written.Text, written.Topics, written.Bindings, written.Quotas
	export.LeftOut = append(export.LeftOut, written.LeftOut...)
	return export, nil
}

// exportHeading keeps a file that is read without its page from passing for more than it is.
func exportHeading(export kafka.Export) string {
	lines := []string{fmt.Sprintf("Exported from %s, as %s sees it.", export.Cluster, export.Principal)}
	prefixes := export.Parts
	if prefixes == nil && export.Prefix != grants.All {
		prefixes = []string{export.Prefix}
	}
	for _, prefix := range prefixes {
		lines = append(lines, "It has "+grants.Scope{Prefix: prefix}.Names()+".")
	}
	if len(prefixes) > 0 && export.ACLAccess == kafka.ACLsListed {
		lines = append(lines, "Wider ACLs may allow or deny more.")
	}
	if !export.WithOwned && export.OwnedTopics+export.OwnedBindings+export.OwnedQuotas > 0 {
		owned := []string{usertext.Count(export.OwnedTopics, "topic"), usertext.Count(export.OwnedBindings, "ACL binding")}
		if export.OwnedQuotas > 0 {
			owned = append(owned, usertext.Count(export.OwnedQuotas, "quota"))
		}
		last := len(owned) - 1
		lines = append(lines, fmt.Sprintf("Left out, since other specs own them: %s and %s.", usertext.Join(owned[:last]), owned[last]))
	}
	return strings.Join(append(lines, export.LeftOut...), "\n")
}

var notInSpecName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// ExportName suggests a name for an export's spec or file.
func ExportName(export kafka.Export) string {
	name := notInSpecName.ReplaceAllString(export.Cluster+"-"+export.Prefix, "-")
	return strings.Trim(name[:min(len(name), 100)], "._-")
}
