package db

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// fewNodes is the most nodes whose ids a count passes on, so that the page need not search again.
const fewNodes = 1000

const uuidLength = 36

// Searcher is what one caller may search.
type Searcher struct {
	store            *Store
	nodes, internals []Condition
}

// Searcher takes the conditions for the nodes that a caller sees, and for those whose internals they may read too.
func (s *Store) Searcher(nodes, internals []Condition) Searcher { return Searcher{s, nodes, internals} }

// from begins a statement over the nodes that a search may find, and returns its FROM and WHERE clauses.
func (s Searcher) from(search model.Search, withEntries bool) (*searchSQL, string) {
	conditions := slices.Clip(s.nodes)
	if search.UUIDs != nil {
		conditions = append(conditions, OneOf("uuid", search.UUIDs))
	}
	source := " FROM nodes n"
	if withEntries {
		// PostgreSQL leaves out a left join that nothing refers to.
		source = " FROM node_search s LEFT JOIN nodes n ON n.id = s.node_id"
		conditions = append(conditions, s.ownEntry())
	}
	q, where := newSearchSQL(search, conditions)
	return q, source + where
}

// ownEntry chooses between a node's two entries. It is all that keeps a lessee from searching by internals.
func (s Searcher) ownEntry() Condition {
	if len(s.internals) == 0 {
		return Condition{sql: "NOT s.for_lessee"}
	}
	readable := allOf(s.internals)
	return Condition{"s.for_lessee = ((" + readable.sql + ") IS NOT TRUE)", readable.args}
}

// passes returns the conditions for a node that passes every term.
func (q *searchSQL) passes(terms []model.SearchTerm) string {
	var where strings.Builder
	for _, term := range terms {
		where.WriteString(" AND " + q.term(term))
	}
	return where.String()
}

// candidates returns the conditions for a node that fails no term. For each key, it also returns those for a node that
// has an unknown result under it.
func (q *searchSQL) candidates(terms []model.SearchTerm) (where string, unknownBy map[string][]string) {
	unknownBy = map[string][]string{}
	for _, term := range terms {
		sql := q.term(term)
		if where += " AND " + sql; term.Key != "" {
			where += " IS NOT FALSE"
			unknownBy[term.Key] = append(unknownBy[term.Key], sql+" IS NULL")
		}
	}
	return where, unknownBy
}

func anyOf(conditions []string) string {
	return "(" + cmp.Or(strings.Join(conditions, " OR "), "false") + ")"
}

// Count counts a search's nodes in one pass.
func (s Searcher) Count(ctx context.Context, search model.Search) (model.SearchCounts, error) {
	q, from := s.from(search, len(search.Terms) > 0)
	where, unknownBy := q.candidates(search.Terms)
	id := "n.id"
	if len(search.Terms) > 0 {
		id, from = "s.node_id", from+q.signed(search.Terms)
	}
	var keys, flags, unknown, perKey []string
	for key, conditions := range unknownBy {
		flag := fmt.Sprintf("unknown_%d", len(keys))
		keys, flags, unknown = append(keys, key), append(flags, ", "+anyOf(conditions)+" AS "+flag), append(unknown, flag)
		perKey = append(perKey, ", count(*) FILTER (WHERE "+flag+")")
	}
	counts, byKey := model.SearchCounts{UnknownByKey: map[string]int{}}, make([]int, len(keys))
	var candidates int
	targets := []any{&candidates, &counts.Few, &counts.Unknown}
	for i := range byKey {
		targets = append(targets, &byKey[i])
	}
	// OFFSET keeps PostgreSQL from working each flag out again for each count.
	err := s.store.pool.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*), CASE WHEN count(*) <= %d THEN coalesce(array_agg(id), '{}') END, count(*) FILTER (WHERE %s)%s
		FROM (SELECT %s AS id%s%s%s OFFSET 0) AS candidates`,
		fewNodes, anyOf(unknown), strings.Join(perKey, ""), id, strings.Join(flags, ""), from, where),
		q.arguments()...).Scan(targets...)
	counts.Total = candidates - counts.Unknown
	for i, key := range keys {
		if byKey[i] > 0 {
			counts.UnknownByKey[key] = byKey[i]
		}
	}
	return counts, translate(err)
}

// Page returns a page of a search's nodes, or all of them if it has no limit.
func (s Searcher) Page(ctx context.Context, search model.Search, page model.SearchPage) ([]model.SearchHit, error) {
	q, from := s.from(search, true)
	if page.Unknown {
		where, unknownBy := q.candidates(search.Terms)
		var unknown []string
		for _, conditions := range unknownBy {
			unknown = append(unknown, conditions...)
		}
		from += where + " AND " + anyOf(unknown)
	} else {
		from += q.passes(search.Terms)
	}
	if page.Among != nil {
		from += " AND s.node_id = ANY (" + q.arg(page.Among, "bigint[]") + ")"
	}
	value, after, order := q.keyset(page)
	if page.Limit > 0 {
		order += " LIMIT " + q.arg(page.Limit, "bigint")
	}
	return collect(ctx, s.store.pool, func(row pgx.CollectableRow) (hit model.SearchHit, err error) {
		err = row.Scan(&hit.Place.Value, &hit.Place.NameOrder)
		hit.UUID = hit.Place.NameOrder[max(len(hit.Place.NameOrder)-uuidLength, 0):]
		return hit, err
	}, `SELECT (`+value+`)::text, s.name_order`+from+after+order, q.arguments()...)
}

// keyset returns the value that a page is sorted by, the condition for the nodes after its start, and its order.
func (q *searchSQL) keyset(page model.SearchPage) (value, after, order string) {
	direction, beyond := "", " > "
	if page.Descending {
		direction, beyond = " DESC", " < "
	}
	if page.SortBy == model.FieldName {
		if page.After != nil {
			after = " AND s.name_order" + beyond + q.arg(page.After.NameOrder, "text")
		}
		return "NULL", after, " ORDER BY s.name_order" + direction
	}
	value, sqlType := q.sortValue(page)
	if page.After != nil {
		laterName := "s.name_order > " + q.arg(page.After.NameOrder, "text")
		if after = " AND " + value + " IS NULL AND " + laterName; page.After.Value != nil {
			last := q.arg(*page.After.Value, "text") + "::" + sqlType
			after = " AND coalesce(" + value + beyond + last + " OR " + value + " = " + last + " AND " + laterName + ", true)"
		}
	}
	return value, after, " ORDER BY " + value + direction + " NULLS LAST, s.name_order"
}

// Values returns some fields of each of the search's UUIDs. It ignores the terms. A field without a value is nil.
func (s Searcher) Values(ctx context.Context, search model.Search, fields []model.SearchField) (map[string][]any, error) {
	q, from := s.from(search, true)
	shown := make([]string, len(fields))
	for i, field := range fields {
		sql := q.field(field, model.AsText)
		shown[i] = "nullif(" + cmp.Or(sql.json, "to_jsonb(nullif("+sql.text+", ''))") + ", '[]')"
	}
	values := map[string][]any{}
	_, err := collect(ctx, s.store.pool, func(row pgx.CollectableRow) (uuid string, err error) {
		var list []any
		err = row.Scan(&uuid, &list)
		values[uuid] = list
		return uuid, err
	}, `SELECT n.uuid, jsonb_build_array(`+strings.Join(shown, ", ")+`)`+from, q.arguments()...)
	return values, err
}

// Totals counts all the nodes.
func (s Searcher) Totals(ctx context.Context) (model.FleetTotals, error) {
	q, from := s.from(model.Search{}, false)
	groups, err := collect(ctx, s.store.pool, pgx.RowToStructByPos[struct {
		State       model.State
		Category    string
		Maintenance bool
		Nodes       int
	}], `SELECT n.provision_state, `+category+`, n.maintenance, count(*)`+from+` GROUP BY 1, 2, 3`, q.args...)
	totals := model.FleetTotals{Categories: map[string]int{}, States: map[model.State]int{}}
	for _, group := range groups {
		totals.Nodes += group.Nodes
		totals.Categories[group.Category] += group.Nodes
		if totals.States[group.State] += group.Nodes; group.Maintenance {
			totals.Maintenance += group.Nodes
		}
	}
	return totals, err
}

// DeletedNodes searches the deletions that meet the conditions, by name and UUID: every other field is unknown. The
// shortest names come first, so an exact match does, and then the latest.
func (s *Store) DeletedNodes(
	ctx context.Context, terms []model.SearchTerm, limit int, events []Condition,
) ([]model.DeletedNode, error) {
	q, where := newSearchSQL(model.Search{}, events)
	passes := q.passes(terms)
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (node model.DeletedNode, err error) {
		err = row.Scan(&node.UUID, &node.Name, &node.DeletedAt)
		return node, err
	}, `SELECT n.uuid, n.name, n.created_at
		FROM (SELECT n.node_uuid AS uuid, n.node_name AS name, n.created_at FROM node_history n`+where+`
			AND n.event_type = '`+EventDeletion+`') AS n,
		LATERAL (SELECT lower(n.name) AS name, ' ' || replace(n.uuid::text, '-', '') || ' ' AS uuids,
			NULL AS macs, NULL AS hosts, NULL AS addresses, NULL AS serials, NULL AS disk_serials,
			NULL::jsonb AS hardware) AS s
		WHERE true`+passes+` ORDER BY length(n.name), n.created_at DESC LIMIT `+q.arg(limit, "bigint"), q.arguments()...)
}
