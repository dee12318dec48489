// Package find answers a query with nodes, for the API and for rollouts. A node for which the answer depends on an
// unknown value is neither found nor dropped: it is counted, and can be listed.
//
// PostgreSQL evaluates a query, on the nodes and on an index. The index has an entry for each node, which this package
// makes from what SQL cannot read or cannot read quickly. Triggers queue a node whose entry is out of date, and each
// search first works that queue off.
//
// Terms: a key, a term and a spelling are those of package query. A column is a key whose values are shown. A marker
// says where the next page begins.
package find

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"unironic/conductor/explain"
	"unironic/conductor/find/query"
	"unironic/db/catalog"
	"unironic/db/model"
)

const (
	// MaxPage is the most nodes on a page.
	MaxPage = 1000
	// indexPatience is how long a search works on the index. Only an upgrade of a large fleet leaves that much to do.
	indexPatience = 10 * time.Second
	deletedShown  = 20
)

// Request is a search as a client words it.
type Request struct {
	Query string
	// Sort is a key, with a minus before it for descending. It is name if empty.
	Sort string
	// Columns are keys. If there are none, they are UsualColumns.
	Columns []string
	// Unknown asks for the nodes that were left out for an unknown value, in place of the matches.
	Unknown bool
	// UUIDs narrows the search, unless it is nil.
	UUIDs []string
}

// Row is a node that was found.
type Row struct {
	explain.Summary
	Owner  string `json:"owner,omitempty"`
	Lessee string `json:"lessee,omitempty"`
	// Values has the columns that are known and set, by the names of their keys.
	Values model.Object `json:"values"`
}

// Result is a page of a search. Only the first has the counts.
type Result struct {
	Now        time.Time `json:"now"`
	Nodes      []Row     `json:"nodes"`
	NextMarker string    `json:"next_marker,omitempty"`
	*model.SearchCounts
	Totals  *model.FleetTotals  `json:"totals,omitempty"`
	Deleted []model.DeletedNode `json:"deleted,omitzero"`
}

// Search is a request that has been checked, in the name of one caller.
type Search struct {
	Columns []query.Key

	scope    catalog.Scope
	searcher catalog.Searcher
	search   model.Search
	page     model.SearchPage
}

// Prepare refuses a bad request, and brings the index up to date. Call it outside a transaction.
func Prepare(ctx context.Context, scope catalog.Scope, request Request) (s *Search, err error) {
	s = &Search{scope: scope, search: model.Search{UUIDs: request.UUIDs}}
	if s.search.Terms, err = query.Parse(request.Query); err != nil {
		return nil, err
	}
	if s.Columns, err = Columns(request.Columns); err != nil {
		return nil, err
	}
	key, descending, err := SortKey(request.Sort)
	if err != nil {
		return nil, err
	}
	s.page = model.SearchPage{SortBy: key.Field(), Scale: key.SortAs(), Descending: descending, Unknown: request.Unknown}

	patience, cancel := context.WithTimeout(ctx, indexPatience)
	defer cancel()
	s.searcher, err = scope.Searcher(patience, entries)
	if err != nil && errors.Is(patience.Err(), context.DeadlineExceeded) {
		return nil, model.Refuse(model.Unavailable, "The search index is still being built. Try again in a moment.")
	} else if err != nil {
		return nil, err
	}
	asksProblem := func(term model.SearchTerm) bool { return term.Key == string(model.FieldProblem) }
	if s.page.SortBy == model.FieldProblem || slices.ContainsFunc(s.search.Terms, asksProblem) {
		s.search.Problems, err = problems(ctx, scope)
	}
	return s, err
}

// SortKey reads KEY or -KEY, and also KEY:asc and KEY:desc, as the baremetal client has them.
func SortKey(text string) (key query.Key, descending bool, err error) {
	name, minus := strings.CutPrefix(query.Lower(query.Plain(text)), "-")
	name, descending = strings.CutSuffix(strings.TrimSuffix(name, ":asc"), ":desc")
	key, err = query.Lookup(cmp.Or(name, string(model.FieldName)))
	if err == nil && !key.Sortable {
		err = model.Refuse(model.Invalid, "Nodes cannot be sorted by %s, since each may have several.", key.Name)
	}
	return key, minus || descending, err
}

// problems diagnoses the nodes that may have one.
func problems(ctx context.Context, scope catalog.Scope) (map[string]model.Problem, error) {
	statuses, err := catalog.Statuses.All(ctx, scope, catalog.MayNeedAttention)
	found := map[string]model.Problem{}
	for _, status := range statuses {
		if problem := explain.Summarise(status).Problem; problem != "" {
			found[status.UUID] = problem
		}
	}
	return found, err
}

// Count counts the matches and the unknown.
func (s *Search) Count(ctx context.Context) (*model.SearchCounts, error) {
	counts, err := s.searcher.Count(ctx, s.search)
	s.page.Among = counts.Few
	return &counts, err
}

// Page returns up to limit nodes after a marker, and the marker of the next page if there is one.
func (s *Search) Page(ctx context.Context, marker string, limit int) (rows []Row, next string, err error) {
	page := s.page
	if page.After, err = readMarker(marker, page); err != nil || limit == 0 {
		return []Row{}, "", err
	}
	page.Limit = limit + 1
	hits, err := s.searcher.Page(ctx, s.search, page)
	if err != nil {
		return nil, "", err
	}
	if len(hits) > limit {
		hits, next = hits[:limit], writeMarker(hits[limit-1].Place, page)
	}
	rows, err = s.rows(ctx, uuidsOf(hits))
	return rows, next, err
}

func uuidsOf(hits []model.SearchHit) []string {
	uuids := make([]string, len(hits))
	for i, hit := range hits {
		uuids[i] = hit.UUID
	}
	return uuids
}

// rows leaves out a node that has just been deleted.
func (s *Search) rows(ctx context.Context, uuids []string) ([]Row, error) {
	statuses, err := catalog.Statuses.All(ctx, s.scope, catalog.StatusUUID.OneOf(uuids))
	if err != nil {
		return nil, err
	}
	fields := make([]model.SearchField, len(s.Columns))
	for i, column := range s.Columns {
		fields[i] = column.Field()
	}
	shown, byUUID := model.Search{UUIDs: uuids, Problems: map[string]model.Problem{}}, map[string]Row{}
	for _, status := range statuses {
		row := Row{explain.Summarise(status), status.Holders.Owner, status.Holders.Lessee, model.Object{}}
		byUUID[row.UUID], shown.Problems[row.UUID] = row, row.Problem
	}
	values, err := s.searcher.Values(ctx, shown, fields)
	rows := []Row{}
	for _, uuid := range uuids {
		if row, found := byUUID[uuid]; found {
			for i, value := range values[uuid] {
				if value != nil {
					row.Values[s.Columns[i].Name] = value
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

// Totals counts all the caller's nodes, whatever the query. It names every category, also an empty one.
func (s *Search) Totals(ctx context.Context) (*model.FleetTotals, error) {
	totals, err := s.searcher.Totals(ctx)
	for _, category := range explain.Categories() {
		totals.Categories[string(category)] += 0
	}
	return &totals, err
}

// Deleted finds deleted nodes, if the query asks only for names and UUIDs: nothing else is kept of them.
func (s *Search) Deleted(ctx context.Context) ([]model.DeletedNode, error) {
	asksMore := func(term model.SearchTerm) bool {
		return !slices.Contains([]model.SearchField{"", model.FieldName, model.FieldUUID}, model.SearchField(term.Key))
	}
	if len(s.search.Terms) == 0 || slices.ContainsFunc(s.search.Terms, asksMore) {
		return []model.DeletedNode{}, nil
	}
	return s.scope.DeletedNodes(ctx, s.search.Terms, deletedShown)
}

// Selection is all the nodes that a query finds.
type Selection struct {
	// UUIDs are in the order of the nodes' names.
	UUIDs []string
	// Unknown counts the nodes that were left out for an unknown value.
	Unknown int
}

// Select is Prepare and every page. An empty query finds every node.
func Select(ctx context.Context, scope catalog.Scope, text string) (Selection, error) {
	s, err := Prepare(ctx, scope, Request{Query: text})
	if err != nil {
		return Selection{}, err
	}
	counts, err := s.Count(ctx)
	if err != nil {
		return Selection{}, err
	}
	hits, err := s.searcher.Page(ctx, s.search, s.page)
	return Selection{UUIDs: uuidsOf(hits), Unknown: counts.Unknown}, err
}
