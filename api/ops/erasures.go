package ops

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/spreadsheet"
	"unironic/internal/stall"
)

type erasureFilter = catalog.Filter[model.Erasure]

func erasureField[V any](name string, of func(*model.Erasure) V) rest.Field[model.Erasure] {
	get := func(_ *rest.Request, e *model.Erasure) any { return of(e) }
	return rest.Field[model.Erasure]{Name: name, Value: rest.Computed(get)}
}

var erasureList = rest.List[model.Erasure, erasureFilter]{
	Path: "erasures",
	Form: &rest.Form[model.Erasure]{
		Redact: func(r *rest.Request, e model.Erasure) *model.Erasure { return e.ShownTo(r.Rights) },
		Fields: []rest.Field[model.Erasure]{
			erasureField("uuid", func(e *model.Erasure) string { return e.UUID }),
			erasureField("node", func(e *model.Erasure) model.ErasedMachine { return e.Node }),
			erasureField("owner", func(e *model.Erasure) string { return e.Owner }),
			erasureField("step", func(e *model.Erasure) string { return e.Step }),
			erasureField("runbook", func(e *model.Erasure) string { return e.Runbook }),
			erasureField("outcome", func(e *model.Erasure) model.EraseOutcome { return e.Outcome }),
			erasureField("scope", func(e *model.Erasure) model.EraseScope { return e.Scope }),
			erasureField("method", func(e *model.Erasure) string { return e.Method }),
			erasureField("summary", func(e *model.Erasure) string { return e.Summary }),
			erasureField("error", func(e *model.Erasure) string { return e.Error }),
			erasureField("disks", func(e *model.Erasure) []model.ErasedDisk { return e.Disks }),
			erasureField("disks_source", func(e *model.Erasure) string { return e.DisksSource }),
			erasureField("started_at", func(e *model.Erasure) time.Time { return e.StartedAt }),
			erasureField("ended_at", func(e *model.Erasure) time.Time { return e.EndedAt }),
			erasureField("requested_by", func(e *model.Erasure) string { return e.RequestedBy }),
			erasureField("request_id", func(e *model.Erasure) string { return e.RequestID }),
		},
	},
}

func (h *Handlers) erasureRoutes() []rest.Route {
	withFilters := func(args rest.Members) rest.Members {
		for _, name := range []string{"node", "serial", "since", "until"} {
			args[name] = rest.ShortText
		}
		return args
	}
	paging := erasureList.Args()
	return []rest.Route{{
		Method: http.MethodGet, Pattern: "/unironic/erasures", Rule: access.Browse, Status: http.StatusOK,
		Args: withFilters(rest.Members{"limit": paging["limit"], "marker": paging["marker"]}), Handle: h.listErasures,
	}, {
		Method: http.MethodGet, Pattern: "/unironic/erasures.csv", Rule: access.Browse, Status: http.StatusOK,
		Args: withFilters(rest.Members{}), Handle: h.exportErasures,
	}}
}

func (h *Handlers) erasureFilters(r *rest.Request) (filters []erasureFilter, err error) {
	for _, name := range []string{"node", "serial", "since", "until"} {
		if !r.Args.Has(name) {
			continue
		}
		var filter erasureFilter
		switch text := strings.TrimSpace(r.Args.Text(name)); {
		case text == "": // Leaving the filter out would pass off other machines' records as this one's.
			err = rest.Invalid("%s must not be empty.", name)
		case name == "node":
			var key catalog.Key
			key, err = v1.KeyOf(text)
			filter = h.scope(r).ErasuresOf(key)
		case name == "serial":
			filter = catalog.ErasuresWithSerial(text)
		case name == "since":
			var from time.Time
			from, _, err = periodIn(name, text)
			filter = catalog.ErasuresSince(from)
		default:
			var to time.Time
			_, to, err = periodIn(name, text)
			filter = catalog.ErasuresBefore(to)
		}
		if err != nil {
			return nil, err
		}
		filters = append(filters, filter)
	}
	return filters, nil
}

// periodIn reads a day, a minute or a second, and returns its start and its end. One without a zone is in UTC.
func periodIn(name, text string) (from, to time.Time, err error) {
	// A space may stand for the T, and is also what a plus sign becomes in a URL.
	if text = strings.ToUpper(text); len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == ' ' {
		text = strings.Replace(text, " ", "T", 1)
	}
	text = strings.Replace(text, " ", "+", 1)
	for layout, length := range map[string]time.Duration{
		time.DateOnly: 24 * time.Hour, "2006-01-02T15:04": time.Minute, "2006-01-02T15:04Z07:00": time.Minute,
		"2006-01-02T15:04:05": time.Second, time.RFC3339: time.Second,
	} {
		if from, err = time.Parse(layout, text); err == nil {
			return from, from.Truncate(time.Second).Add(length), nil
		}
	}
	return from, to, rest.Invalid("%s must be a date or a time, such as 2026-03-01 or 2026-03-01T14:30:00Z.", name)
}

func (h *Handlers) listErasures(r *rest.Request) (any, error) {
	filters, err := h.erasureFilters(r)
	if err != nil {
		return nil, err
	}
	source := func(r *rest.Request, page rest.Page, _ []erasureFilter) (rest.Cursor[model.Erasure], error) {
		page.Descending = true
		return catalog.Erasures.Open(r.Ctx, h.scope(r), v1.PageOf(page), filters...)
	}
	return erasureList.ServePage(r, source, "", nil)
}

// exportErasures sends each batch before it reads the next, so an export of any size takes little memory.
func (h *Handlers) exportErasures(r *rest.Request) (any, error) {
	const batchSize = 200
	filters, err := h.erasureFilters(r)
	if err != nil {
		return nil, err
	}
	scope := h.scope(r)
	after := func(ctx context.Context, marker string) ([]*model.Erasure, error) {
		return catalog.Erasures.Page(ctx, scope, catalog.Page{Limit: batchSize, Marker: marker, Descending: true}, filters...)
	}
	batch, err := after(r.Ctx, "")
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="erasures.csv"`)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		out := stall.Limit(w, rest.WriteTimeout)
		_, err := io.WriteString(out, spreadsheet.BOM)
		sheet := spreadsheet.NewWriter(out)
		sheet.Texts(erasureColumns...)
		for len(batch) > 0 && err == nil {
			for _, erasure := range batch {
				writeErasure(sheet, erasure.ShownTo(r.Rights))
			}
			if err = sheet.Flush(); err == nil {
				batch, err = after(request.Context(), batch[len(batch)-1].UUID)
			}
		}
		if err != nil || sheet.Flush() != nil {
			panic(http.ErrAbortHandler) // Half an export must not pass for a whole one.
		}
	}), err
}

var erasureColumns = []string{
	"ended_at", "node_name", "node_uuid", "node_serial", "outcome", "scope",
	"disk_serial", "disk_scope", "disk_skipped", "disk_name", "disk_model", "disk_wwn", "disk_size_bytes",
	"summary", "step", "runbook", "method", "disks_source", "error", "started_at", "requested_by", "owner", "request_id",
	"uuid",
}

// writeErasure writes a row for each disk, and one even if no disk is known.
func writeErasure(sheet *spreadsheet.Writer, e *model.Erasure) {
	text := spreadsheet.Text
	disks := e.Disks
	if len(disks) == 0 {
		disks = []model.ErasedDisk{{}}
	}
	for _, disk := range disks {
		size := text("")
		if disk.Bytes > 0 {
			size = spreadsheet.Number(float64(disk.Bytes))
		}
		sheet.Row(
			text(e.EndedAt.Format(time.RFC3339)), text(e.Node.Name), text(e.Node.UUID), text(e.Node.Serial),
			text(string(e.Outcome)), text(string(e.Scope)),
			text(disk.Serial), text(string(disk.Scope)), text(disk.Skipped), text(disk.Name), text(disk.Model),
			text(disk.WWN), size,
			text(e.Summary), text(e.Step), text(e.Runbook), text(e.Method), text(e.DisksSource), text(e.Error),
			text(e.StartedAt.Format(time.RFC3339)), text(e.RequestedBy), text(e.Owner), text(e.RequestID), text(e.UUID),
		)
	}
}
