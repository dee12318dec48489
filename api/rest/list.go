package rest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
)

const MaxPageSize = 1000

// List serves items of type T in pages. F is what its source takes as a filter.
type List[T, F any] struct {
	*Form[T]
	// Path is under /v1. Its last part names the list in an answer.
	Path string
	// Short are the fields of a list that asks for none. Nil means all of them, and that there is no detail argument.
	Short []string
	// DetailSince is the first version in which the list takes the detail argument.
	DetailSince int
	// Marker is the field by which a page ends. It is the UUID if empty.
	Marker  string
	Filters []Filter[F]
}

// Filter is an argument that narrows a list.
type Filter[F any] struct {
	Name  string
	Since int
	Shape Shape
	// Where turns the checked value into a filter. It is nil for an argument that the source reads itself.
	Where func(value any) (F, error)
	// Carried filters are kept in Ironic's next link, when they are true.
	Carried bool
	// Unique filters match at most one item, so Ironic gives no next link.
	Unique bool
}

// Page is the part of a list that a request asks for.
type Page struct {
	Limit int
	// Marker names the item before the first one wanted.
	Marker string
	// SortKey is a field that sorts, or "id" for the order of creation.
	SortKey    string
	Descending bool
}

// Source finds one page of the items that pass the filters.
type Source[T, F any] func(r *Request, page Page, filters []F) (Cursor[T], error)

// FieldsArgument is all that a route for one item takes.
var FieldsArgument = Members{"fields": CommaList}

// Args are the arguments for paging, sorting and filtering.
func (l *List[T, F]) Args() Members {
	args := Members{"limit": pageSize, "marker": UUID, "sort_key": AnyText, "sort_dir": OneOf("asc", "desc")}
	if l.Marker != "" {
		args["marker"] = AnyText
	}
	for _, filter := range l.Filters {
		args[filter.Name] = filter.Shape
	}
	return args
}

// pageSize cuts any limit, however huge, to the largest page.
func pageSize(name string, value any) (any, error) {
	text, _ := value.(string)
	limit, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64) // 0 if malformed, the extreme if out of range
	if limit < 1 {
		return nil, Invalid("%s must be a positive whole number.", name)
	}
	return json.Number(strconv.FormatInt(min(limit, MaxPageSize), 10)), nil
}

// Serve answers with one page, in the fields that the arguments detail and fields ask for.
func (l *List[T, F]) Serve(r *Request, source Source[T, F]) (any, error) {
	names, err := l.Requested(r)
	switch {
	case err != nil:
		return nil, err
	case r.Args.Has("detail") && r.Version < l.DetailSince:
		return nil, TooEarly(http.StatusBadRequest, "The parameter detail", l.DetailSince)
	case !r.Args.Flag("detail") && names == nil:
		names = l.Short
	}
	if err := CheckDetailOrFields(r); err != nil {
		return nil, err
	}
	return l.ServePage(r, source, l.Path, names)
}

// CheckDetailOrFields refuses a request that has both arguments.
func CheckDetailOrFields(r *Request) error {
	if r.Args.Flag("detail") && r.Args.Has("fields") {
		return Invalid("A list cannot have both detail=true and fields.")
	}
	return nil
}

// ServePage answers with the named fields of one page. The path is that of Ironic's next link. If it is empty, the
// next link is the request's own URL with a new marker.
func (l *List[T, F]) ServePage(r *Request, source Source[T, F], path string, names []string) (any, error) {
	page, err := l.page(r)
	if err != nil {
		return nil, err
	}
	filters, err := l.filters(r)
	if err != nil {
		return nil, err
	}
	cursor, err := source(r, page, filters)
	if err != nil {
		return nil, err
	}
	answer := &pageAnswer[T]{
		r: r, form: l.Form, fields: l.Visible(r, names), cursor: cursor, name: l.Path[strings.LastIndex(l.Path, "/")+1:],
		marker: l.Field(cmp.Or(l.Marker, "uuid")), limit: page.Limit,
	}
	unique := slices.ContainsFunc(l.Filters, func(f Filter[F]) bool { return f.Unique && r.Args.Has(f.Name) })
	if !unique {
		answer.next = func(marker string) string { return l.next(r, path, page, names, marker) }
	}
	return answer.begin()
}

func (l *List[T, F]) page(r *Request) (Page, error) {
	page := Page{
		Limit: MaxPageSize, Marker: r.Args.Text("marker"), SortKey: "id", Descending: r.Args.Text("sort_dir") == "desc",
	}
	if r.Args.Has("limit") {
		page.Limit = int(r.Args.Number("limit"))
	}
	key := r.Args.Text("sort_key")
	if key == "" || key == "id" {
		return page, nil
	}
	page.SortKey = key
	field := l.Field(key)
	if field != nil {
		if err := field.checkVersion(r, OnSelect); err != nil {
			return page, err
		}
	}
	if field == nil || !field.Value.Sorts {
		return page, Invalid("The list cannot be sorted by %q.", model.Brief(key))
	}
	return page, nil
}

func (l *List[T, F]) filters(r *Request) ([]F, error) {
	given := slices.DeleteFunc(slices.Clone(l.Filters), func(f Filter[F]) bool { return !r.Args.Has(f.Name) })
	for _, argument := range given {
		if err := r.RequireVersion(argument.Since, "The parameter "+argument.Name); err != nil {
			return nil, err
		}
	}
	var filters []F
	for _, argument := range given {
		if argument.Where != nil {
			filter, err := argument.Where(r.Args[argument.Name])
			if err != nil {
				return nil, err
			}
			filters = append(filters, filter)
		}
	}
	return filters, nil
}

// next returns the link to the following page, and sets the Link header, which always continues
// the same list.
//
// Ironic's link loses the list's parent and most filters, so a client that follows it gets items that it did not
// ask for. The stock clients follow it only when the server chose the page size, so in that case our link keeps
// them. A client that asks for a smaller page gets exactly Ironic's link.
func (l *List[T, F]) next(r *Request, path string, page Page, names []string, marker string) string {
	position := url.Values{"limit": {strconv.Itoa(page.Limit)}, "marker": {marker}}
	query := r.HTTP.URL.Query()
	maps.Copy(query, position)
	sameList := r.BaseURL() + (&url.URL{Path: r.path}).EscapedPath() + "?" + query.Encode()
	r.SetHeader("Link", "<"+sameList+`>; rel="next"`)
	if page.Limit == MaxPageSize || path == "" {
		return sameList
	}

	query = position
	query.Set("sort_key", page.SortKey)
	query.Set("sort_dir", map[bool]string{false: "asc", true: "desc"}[page.Descending])
	if len(names) > 0 && r.Version >= 8 {
		query.Set("fields", strings.Join(names, ","))
	}
	if r.Args.Has("detail") {
		query.Set("detail", map[bool]string{false: "False", true: "True"}[r.Args.Flag("detail")])
	}
	for _, filter := range l.Filters {
		if filter.Carried && r.Args.Flag(filter.Name) {
			query.Set(filter.Name, "True")
		}
	}
	return r.BaseURL() + "/v1/" + path + "?" + strings.ReplaceAll(query.Encode(), "%2C", ",")
}
