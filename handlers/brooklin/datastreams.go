package brooklin

import (
	"fmt"
	"net/http"
	"strconv"

	"kastellan/handlers/service/datastreams"
	"kastellan/kafka/datastream"
	"kastellan/kafka/usertext"
)

func (c *call) datastream() (datastream.Datastream, error) {
	body, err := c.body()
	if err != nil {
		return datastream.Datastream{}, err
	}
	d, err := datastream.Decode(body)
	if err != nil {
		return d, badRequest("%v", err)
	}
	return d, nil
}

func (a *API) create(c *call) error {
	d, err := c.datastream()
	if err != nil {
		return err
	}
	outcome, err := a.Datastreams.Create(c.Context(), c.actor, d)
	if err == nil {
		c.header("Location", collection+"/"+outcome.Name)
		c.header(c.byVersion("X-LinkedIn-Id", "X-RestLi-Id"), outcome.Name)
		c.done(http.StatusCreated, outcome)
	}
	return err
}

func (a *API) update(c *call) error {
	d, err := c.datastream()
	if err != nil {
		return err
	}
	outcome, err := a.Datastreams.Update(c.Context(), c.actor, c.name, d)
	if err == nil {
		c.done(http.StatusOK, outcome)
	}
	return err
}

func (a *API) delete(c *call) error {
	outcome, err := a.Datastreams.Delete(c.Context(), c.actor, c.name)
	if err == nil {
		c.done(http.StatusOK, outcome)
	}
	return err
}

func (a *API) get(c *call) error {
	d, err := a.Datastreams.Get(c.Context(), c.actor, c.name)
	if err == nil {
		c.json(http.StatusOK, d)
	}
	return err
}

// Page is a list of datastreams.
type Page struct {
	Elements []datastream.Datastream `json:"elements"`
	Paging   Paging                  `json:"paging"`
}

// Paging repeats what was asked for.
type Paging struct {
	Count int    `json:"count"`
	Start int    `json:"start"`
	Links []Link `json:"links"`
}

// Link leads to the page before or after.
type Link struct {
	Rel  string `json:"rel"`
	Href string `json:"href"`
	Type string `json:"type"`
}

// restliCount is what a page says of its count when none was given, although it then holds every stream.
const restliCount = 10

func (a *API) list(c *call) error {
	start, err := c.number("start", 0)
	if err != nil {
		return err
	}
	count, err := c.number("count", datastreams.All)
	if err != nil {
		return err
	}
	elements, err := a.Datastreams.List(c.Context(), c.actor, start, count)
	if err != nil {
		return err
	}
	if count == datastreams.All {
		count = restliCount
	}
	paging := Paging{Count: count, Start: start, Links: []Link{}}
	link := func(rel string, start int) {
		paging.Links = append(paging.Links, Link{rel, fmt.Sprintf("%s?start=%d&count=%d", collection, start, count), "application/json"})
	}
	if count > 0 && start > 0 {
		link("prev", max(0, start-count))
	}
	if count > 0 && len(elements) == count {
		link("next", start+count)
	}
	c.json(http.StatusOK, Page{elements, paging})
	return nil
}

func (c *call) number(name string, fallback int) (int, error) {
	query := c.URL.Query()
	if !query.Has(name) {
		return fallback, nil
	}
	number, err := strconv.ParseInt(query.Get(name), 10, 32)
	if err != nil || number < 0 {
		return 0, badRequest("%s is %s, but must be a whole number, 0 or more", name, usertext.Quote(query.Get(name)))
	}
	return int(number), nil
}
