package ops

import (
	"cmp"
	"io"
	"maps"
	"net/http"

	"unironic/api/rest"
	"unironic/conductor/explain"
	"unironic/conductor/find"
	"unironic/conductor/find/query"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/spreadsheet"
	"unironic/internal/stall"
)

const usualSearchPage = 100

func (h *Handlers) nodeRoutes() []rest.Route {
	search := rest.Members{
		"q": rest.AnyText, "sort": rest.ShortText, "columns": rest.CommaListOf(rest.ShortText),
		"unknown": rest.LooseBool, "uuids": rest.CommaListOf(rest.UUID),
	}
	paged := rest.Members{
		"limit": rest.LooseInteger(0, find.MaxPage), "marker": rest.AnyText,
		"totals": rest.LooseBool, "deleted": rest.LooseBool,
	}
	maps.Copy(paged, search)
	get := func(pattern string, args rest.Members, handle rest.Handler) rest.Route {
		return rest.Route{
			Method: http.MethodGet, Pattern: pattern, Rule: access.Browse, Status: http.StatusOK, Args: args, Handle: handle,
		}
	}
	return []rest.Route{
		get("/unironic/nodes", paged, h.listNodes),
		get("/unironic/nodes.csv", search, h.exportNodes),
		get("/unironic/query-keys", nil, listQueryKeys),
	}
}

// askedUUIDs is nil if the request does not narrow the nodes.
func askedUUIDs(r *rest.Request) (uuids []string) {
	if r.Args.Has("uuids") {
		uuids = []string{}
	}
	for _, text := range r.Args.Texts("uuids") {
		uuid, _ := rest.ParseUUID(text) // The route has checked it.
		uuids = append(uuids, uuid)
	}
	return uuids
}

// listNodes is a search if it has any argument but uuids, which is all that the first release took.
func (h *Handlers) listNodes(r *rest.Request) (any, error) {
	for name := range r.Args {
		if name != "uuids" {
			return h.searchNodes(r)
		}
	}
	var only []catalog.Filter[model.Status]
	if uuids := askedUUIDs(r); uuids != nil {
		only = append(only, catalog.StatusUUID.OneOf(uuids))
	}
	now, statuses, err := h.readStatuses(r, only...)
	if err != nil {
		return nil, err
	}
	fleet := explain.Fleet{Now: now, Nodes: make([]explain.Summary, len(statuses))}
	for i, status := range statuses {
		fleet.Nodes[i] = explain.Summarise(status)
	}
	return rest.Compressed(rest.AppendJSON(nil, fleet)), nil
}

func (h *Handlers) prepareSearch(r *rest.Request) (*find.Search, error) {
	return find.Prepare(r.Ctx, h.scope(r), find.Request{
		Query: r.Args.Text("q"), Sort: r.Args.Text("sort"), Columns: r.Args.Texts("columns"),
		Unknown: r.Args.Flag("unknown"), UUIDs: askedUUIDs(r),
	})
}

// searchNodes need not hide secrets, since the index has none.
func (h *Handlers) searchNodes(r *rest.Request) (any, error) {
	search, err := h.prepareSearch(r)
	if err != nil {
		return nil, err
	}
	marker, limit := r.Args.Text("marker"), usualSearchPage
	if r.Args.Has("limit") {
		limit = int(r.Args.Number("limit"))
	}
	var result find.Result
	if marker == "" {
		result.SearchCounts, err = search.Count(r.Ctx)
	}
	if err == nil {
		result.Nodes, result.NextMarker, err = search.Page(r.Ctx, marker, limit)
	}
	if err == nil && r.Args.Flag("totals") {
		result.Totals, err = search.Totals(r.Ctx)
	}
	if err == nil && r.Args.Flag("deleted") {
		result.Deleted, err = search.Deleted(r.Ctx)
	}
	if err == nil {
		result.Now, err = h.scope(r).Now(r.Ctx)
	}
	return rest.Compressed(rest.AppendJSON(nil, result)), err
}

// exportNodes sends each page before it reads the next.
func (h *Handlers) exportNodes(r *rest.Request) (any, error) {
	search, err := h.prepareSearch(r)
	if err != nil {
		return nil, err
	}
	rows, marker, err := search.Page(r.Ctx, "", find.MaxPage)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="nodes.csv"`)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		out := stall.Limit(w, rest.WriteTimeout)
		_, _ = io.WriteString(out, spreadsheet.BOM) // The rows would fail too.
		sheet := spreadsheet.NewWriter(out)
		sheet.Texts(find.Names(search.Columns)...)
		for {
			for _, row := range rows {
				sheet.Row(row.Cells(search.Columns)...)
			}
			if cmp.Or(err, sheet.Flush()) != nil {
				panic(http.ErrAbortHandler) // Half a list must not pass for a whole one.
			}
			if marker == "" {
				return
			}
			rows, marker, err = search.Page(request.Context(), marker, find.MaxPage)
		}
	}), err
}

func listQueryKeys(*rest.Request) (any, error) {
	return rest.Compressed(rest.AppendJSON(nil, model.Object{"keys": query.Keys()})), nil
}
