package plan

// Object is a topic, a binding, a quota or a stream, as the ownership table names it.
type Object struct {
	Kind Kind
	// Key is the topic's or the stream's name, kafka.ACL.Key or kafka.QuotaEntity.Key.
	Key string
}

// Claim says that a spec owns an object, or one field of it. Specs that agree can share one.
type Claim struct {
	Spec string
	Object
	// Field is empty for the object itself.
	Field string
	Value string
}

// Transfer is what a step that has succeeded does to its spec's claims, in the order of the fields.
type Transfer struct {
	Object
	// DropAll ends every claim on the object.
	DropAll bool
	Drop    []string
	// Take maps fields to values. The empty field is the object itself.
	Take map[string]string
}

// Transfer is the step's effect on ownership.
func (s Step) Transfer() Transfer {
	transfer := Transfer{Object: Object{s.Kind, s.Name}, Drop: s.Releases}
	if s.ACL != nil {
		transfer.Key = s.ACL.Key()
	}
	if s.Quota != nil {
		transfer.Key = s.Quota.Key()
	}
	if s.Disowns || s.Action == Delete || s.Action == Release && len(s.Releases) == 0 {
		transfer.DropAll = true
		return transfer
	}
	// What the spec owned of an earlier topic of this name went with that topic.
	transfer.DropAll = s.Action == Create && (s.Kind == KindTopic || s.Kind == KindSchema)
	transfer.Take = map[string]string{"": ""}
	for field, value := range s.Owns {
		transfer.Take[field] = value
	}
	return transfer
}

// owners indexes claims from one spec's point of view.
type owners struct {
	mine   map[Object]map[string]string
	others map[Object][]Claim
}

func indexClaims(claims []Claim, spec string) owners {
	o := owners{mine: map[Object]map[string]string{}, others: map[Object][]Claim{}}
	for _, claim := range claims {
		if claim.Spec != spec {
			o.others[claim.Object] = append(o.others[claim.Object], claim)
			continue
		}
		fields := o.mine[claim.Object]
		if claim.Field != "" {
			if fields == nil {
				fields = map[string]string{}
			}
			fields[claim.Field] = claim.Value
		}
		o.mine[claim.Object] = fields
	}
	return o
}

func (o owners) isMine(object Object) bool {
	_, mine := o.mine[object]
	return mine
}

// other finds another spec's claim on a field.
func (o owners) other(object Object, field string) (Claim, bool) {
	for _, claim := range o.others[object] {
		if claim.Field == field {
			return claim, true
		}
	}
	return Claim{}, false
}
