package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"unironic/db"
	"unironic/db/model"
)

const maxPageSize = 1000

// collection is a resource that clients can list and show.
type collection[T any] struct {
	form[T]
	view *db.View[T]
	// path is under /v1. Its last part names the list in an answer.
	path string
	// named items may be asked for by name.
	named bool
	// short are the fields of a list that asks for none. Nil is all of them, and no detail argument.
	short []string
	// detailSince is the first version in which a list takes the detail argument.
	detailSince int
	// marker is the field by which a page ends: the UUID if empty.
	marker string

	filters []filter
	// narrow, if set, adds the conditions that depend on several filters or on the path.
	narrow func(*call) ([]db.Condition, error)
}

// filter is an argument of a list.
type filter struct {
	name  string
	since int
	shape shape
	// where is nil for a filter that narrow handles.
	where func(*call, any) (db.Condition, error)
	// carried filters are in Ironic's next link when they are true.
	carried bool
}

func equals(column string) func(*call, any) (db.Condition, error) {
	return func(_ *call, value any) (db.Condition, error) { return db.Equal(column, value), nil }
}

func containedIn(column string) func(*call, any) (db.Condition, error) {
	return func(_ *call, value any) (db.Condition, error) { return db.Contains(column, value.(string)), nil }
}

// find returns the item with a UUID or name.
func (r *collection[T]) find(c *call, from db.Reader, ident string) (*T, error) {
	if !r.named {
		if _, err := uuidText("The identifier", ident); err != nil {
			return nil, err
		}
	}
	return findIn(c, r.view, from, ident)
}

func findIn[T any](c *call, view *db.View[T], from db.Reader, ident string) (*T, error) {
	column, value, err := identColumn(ident)
	if err != nil {
		return nil, err
	}
	item, err := view.Find(c.ctx, from, column, value)
	if model.Refused(err, model.NotFound) && column == "name" && c.jsonSuffix && strings.HasSuffix(c.path, "/"+ident) {
		return view.Find(c.ctx, from, column, value+".json")
	}
	return item, err
}

var fieldsArgument = members{"fields": commaList}

// showRoute serves one item, at {id}.
func (r *collection[T]) showRoute() route {
	return route{
		method: http.MethodGet, pattern: "/v1/" + r.path + "/{id}", status: http.StatusOK, takes: fieldsArgument,
		handle: func(c *call) (any, error) {
			item, err := r.find(c, c.store, c.param("id"))
			if err != nil {
				return nil, err
			}
			return r.renderRequested(c, item)
		},
	}
}

// listRoute serves the list under each of its parents, such as "" and "nodes/{node}/".
func (r *collection[T]) listRoute(parent string) route {
	takes := r.listArguments()
	takes["fields"] = commaList
	if r.short != nil {
		takes["detail"] = looseBool
	}
	return route{method: http.MethodGet, pattern: "/v1/" + parent + r.path, status: http.StatusOK, takes: takes, handle: r.serveList}
}

// listRoutes is listRoute and its /detail form.
func (r *collection[T]) listRoutes(parent string) []route {
	detail := route{
		method: http.MethodGet, pattern: "/v1/" + parent + r.path + "/detail", status: http.StatusOK, takes: r.listArguments(),
		handle: func(c *call) (any, error) { return r.servePage(c, r.path+"/detail", nil) },
	}
	return []route{r.listRoute(parent), detail}
}

func (r *collection[T]) listArguments() members {
	takes := members{"limit": pageSize, "marker": uuidText, "sort_key": anyText, "sort_dir": oneOf("asc", "desc")}
	if r.marker != "" {
		takes["marker"] = anyText
	}
	for _, filter := range r.filters {
		takes[filter.name] = filter.shape
	}
	return takes
}

// pageSize cuts any limit, however huge, to the largest page.
func pageSize(name string, value any) (any, error) {
	text, _ := value.(string)
	limit, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64) // 0 if malformed, the extreme if out of range
	if limit < 1 {
		return nil, invalid("%s must be a positive whole number.", name)
	}
	return json.Number(strconv.FormatInt(min(limit, maxPageSize), 10)), nil
}

func (r *collection[T]) serveList(c *call) (any, error) {
	names, err := r.requested(c)
	switch {
	case err != nil:
		return nil, err
	case c.args.has("detail") && c.version < r.detailSince:
		return nil, tooEarly(http.StatusBadRequest, "The parameter detail", r.detailSince)
	case !c.args.flag("detail") && names == nil:
		names = r.short
	}
	if err := c.checkDetailOrFields(); err != nil {
		return nil, err
	}
	return r.servePage(c, r.path, names)
}

func (c *call) checkDetailOrFields() error {
	if c.args.flag("detail") && c.args.has("fields") {
		return invalid("A list cannot have both detail=true and fields.")
	}
	return nil
}

// servePage answers with the named fields of one page. path is that of Ironic's next link.
func (r *collection[T]) servePage(c *call, path string, names []string) (any, error) {
	page, err := r.page(c)
	if err != nil {
		return nil, err
	}
	conditions, err := r.conditions(c)
	if err != nil {
		return nil, err
	}
	fields := r.visible(c, names)
	c.conductorOf("") // the one thing that fields read from the database, which they must not do during Each
	buffer := pageBuffers.Get().(*[]byte)
	out := append(appendString(append((*buffer)[:0], '{'), r.path[strings.LastIndex(r.path, "/")+1:]), ':', '[')
	var last *T
	count := 0
	err = r.view.Each(c.ctx, c.store, page, conditions, func(item *T) {
		if count > 0 {
			out = append(out, ',')
		}
		out, last, count = r.appendItem(out, c, item, fields), item, count+1
	})
	if err != nil {
		return nil, err
	}
	out = append(out, ']')
	// At most one node has an instance, so Ironic never follows that list with another page.
	if count == page.Limit && !c.args.has("instance_uuid") {
		out = appendString(append(out, `,"next":`...), r.next(c, path, page, names, last))
	}
	out = append(out, '}')
	*buffer = out
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		c.write(rawJSON(*buffer))
		pageBuffers.Put(buffer)
	}), nil
}

// pageBuffers are used again, since growing one to a page's megabytes takes longer than filling it.
var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *collection[T]) page(c *call) (db.Page, error) {
	page := db.Page{Limit: maxPageSize, Marker: c.args.text("marker"), SortKey: "id", Descending: c.args.text("sort_dir") == "desc"}
	if c.args.has("limit") {
		page.Limit = int(c.args.number("limit"))
	}
	key := c.args.text("sort_key")
	if key == "" || key == "id" {
		return page, nil
	}
	page.SortKey = key
	field := r.field(key)
	if field != nil {
		if err := field.checkVersion(c, onSelect); err != nil {
			return page, err
		}
	}
	if field == nil || !field.is.sorts {
		return page, invalid("The list cannot be sorted by %q.", brief(key))
	}
	return page, nil
}

func (r *collection[T]) conditions(c *call) ([]db.Condition, error) {
	given := slices.DeleteFunc(slices.Clone(r.filters), func(f filter) bool { return !c.args.has(f.name) })
	for _, filter := range given {
		if err := c.needs(filter.since, "The parameter "+filter.name); err != nil {
			return nil, err
		}
	}
	var conditions []db.Condition
	for _, filter := range given {
		if filter.where != nil {
			condition, err := filter.where(c, c.args[filter.name])
			if err != nil {
				return nil, err
			}
			conditions = append(conditions, condition)
		}
	}
	if r.narrow == nil {
		return conditions, nil
	}
	more, err := r.narrow(c)
	return append(conditions, more...), err
}

// next returns the link to the following page, and sets the Link header, which always continues
// the same list.
//
// Ironic's link loses the list's parent and most filters, so a client that follows it gets items
// that it did not ask for. The stock clients follow it only when the server chose the page size, and
// there ours keeps them. A client that names a smaller page gets Ironic's link to the letter.
func (r *collection[T]) next(c *call, path string, page db.Page, names []string, last *T) string {
	marker := "uuid"
	if r.marker != "" {
		marker = r.marker
	}
	position := url.Values{"limit": {strconv.Itoa(page.Limit)}, "marker": {r.field(marker).is.get(c, last).(string)}}
	query := c.request.URL.Query()
	maps.Copy(query, position)
	faithful := c.baseURL() + (&url.URL{Path: c.path}).EscapedPath() + "?" + query.Encode()
	c.setHeader("Link", "<"+faithful+`>; rel="next"`)
	if page.Limit == maxPageSize || path == "" {
		return faithful
	}

	query = position
	query.Set("sort_key", page.SortKey)
	query.Set("sort_dir", map[bool]string{false: "asc", true: "desc"}[page.Descending])
	if len(names) > 0 && c.version >= 8 {
		query.Set("fields", strings.Join(names, ","))
	}
	if c.args.has("detail") {
		query.Set("detail", map[bool]string{false: "False", true: "True"}[c.args.flag("detail")])
	}
	for _, filter := range r.filters {
		if filter.carried && c.args.flag(filter.name) {
			query.Set(filter.name, "True")
		}
	}
	return c.baseURL() + "/v1/" + path + "?" + strings.ReplaceAll(query.Encode(), "%2C", ",")
}
