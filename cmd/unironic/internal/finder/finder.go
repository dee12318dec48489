// Package finder holds the nodes command. It only reads: the server evaluates the query, and package screen lays the
// table out.
package finder

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/apiflags"
	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/screen"
	"unironic/conductor/find"
	"unironic/conductor/find/query"
	"unironic/internal/spreadsheet"
)

// A table has tableColumns and the keys that were asked about, and then as many spareColumns as fit.
var (
	tableColumns = []string{"name", "state", "power", "maintenance"}
	spareColumns = []string{"bmc", "model", "memory_gb", "bios", "serial", "resource_class", "owner"}
)

type options struct {
	server             apiflags.Flags
	json, csv, unknown bool
	columns            []string
	sort               string
	pageSize           int
}

// Command returns the nodes command.
func Command(version string) *cobra.Command {
	return newCommand(&options{server: apiflags.Flags{UserAgent: "unironic-nodes/" + version}, pageSize: find.MaxPage})
}

func newCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "nodes [QUERY]",
		Short: "List the nodes that match a query",
		Long:  help(),
		Example: "  unironic nodes 52-54-00-AA-BB-01\n" +
			"  unironic nodes 'memory_gb<256 vendor=dell bios!=1.8.2'\n" +
			"  unironic nodes 'memory_gb<256' --unknown\n" +
			"  unironic nodes state=available --sort -memory_gb\n" +
			"  unironic nodes --csv --columns name,serial,extra.rack >fleet.csv",
		ValidArgsFunction: o.server.CompleteNode,
		RunE: func(command *cobra.Command, args []string) error {
			api, err := o.server.Connect(command.ErrOrStderr())
			if err != nil {
				return err
			}
			defer api.Close()
			return o.list(command.Context(), api, strings.Join(args, " "), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	o.server.Add(flags)
	flags.BoolVar(&o.json, "json", false, "print JSON, with every key and the counts")
	flags.BoolVar(&o.csv, "csv", false, "print CSV for a spreadsheet, with every key")
	flags.StringSliceVar(&o.columns, "columns", nil, "show only these `KEYS`, with commas between them")
	flags.StringVar(&o.sort, "sort", "name", "sort by this `KEY`; -KEY is descending")
	flags.BoolVar(&o.unknown, "unknown", false, "list the nodes that were left out for an unknown value, in place of the matches")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.HasPrefix(err.Error(), "unknown shorthand flag") {
			return fmt.Errorf("%w; to negate a term, write 'not TERM'", err)
		}
		return err
	})
	return command
}

func help() string {
	var text strings.Builder
	text.WriteString(`List the nodes that match a query, or all of them. Put the query in single quotes,
since a shell takes < and > for its own.

A bare word is a part of a name, UUID, MAC address, BMC address or serial number.
A term is a key, an operator (= != < <= > >=, or ~ for "contains") and a value.
All must match. a=x,y is either, * is a wildcard, "not" negates a term or a word,
and a="" finds nodes without a value. Letter case does not matter.

Keys:`)
	for _, key := range query.Keys() {
		fmt.Fprintf(&text, "\n  %-16s%s", key.Name, key.Help)
	}
	return text.String()
}

func (o *options) list(ctx context.Context, api *client.Client, text string, out, stderr io.Writer) error {
	columns, required, err := o.chooseColumns(text)
	if err != nil {
		return err
	}
	result, err := o.fetch(ctx, api, text, columns)
	switch {
	case err != nil:
		return err
	case o.json:
		err = screen.On(out).FoundAsJSON(result)
	case o.csv:
		sheet := spreadsheet.NewWriter(out)
		sheet.Texts(find.Names(columns)...)
		for _, row := range result.Nodes {
			sheet.Row(row.Cells(columns)...)
		}
		err = sheet.Flush()
	case len(result.Nodes) == 0 && o.unknown:
		fmt.Fprintln(stderr, "No node was left out for an unknown value.")
	case len(result.Nodes) == 0:
		fmt.Fprintln(stderr, "No node matches."+quotingHint(text))
	default:
		err = screen.On(out).Found(result.Nodes, columns, required)
	}
	if result.Unknown > 0 && !o.unknown {
		fmt.Fprintln(stderr, screen.Printable(describeUnknown(result)))
	}
	return err
}

// chooseColumns also returns how many of the first columns a table must show.
func (o *options) chooseColumns(text string) (columns []query.Key, required int, err error) {
	if names := slices.DeleteFunc(o.columns, func(name string) bool { return strings.TrimSpace(name) == "" }); len(names) > 0 {
		columns, err = find.Columns(names)
		return columns, len(columns), err
	}
	terms, err := query.Parse(text)
	if err != nil {
		return nil, 0, err
	}
	sortKey, _, err := find.SortKey(o.sort)
	if err != nil {
		return nil, 0, err
	}
	names, spare := slices.Clone(tableColumns), spareColumns
	if o.json || o.csv {
		names, spare = find.Names(find.UsualColumns()), nil
	}
	for _, term := range terms {
		if term.Key != "" && !slices.Contains(names, term.Key) {
			names = append(names, term.Key)
		}
	}
	if !slices.Contains(names, sortKey.Name) {
		names = append(names, sortKey.Name)
	}
	columns, err = find.Columns(slices.Concat(names, spare))
	return columns, len(names), err
}

// fetch reads every page before anything is printed, so that half a list cannot pass for a whole one.
func (o *options) fetch(ctx context.Context, api *client.Client, text string, columns []query.Key) (find.Result, error) {
	arguments := url.Values{
		"q": {text}, "sort": {o.sort}, "columns": {strings.Join(find.Names(columns), ",")},
		"unknown": {strconv.FormatBool(o.unknown)}, "limit": {strconv.Itoa(o.pageSize)},
	}
	var all find.Result
	if err := api.Get(ctx, "/unironic/nodes?"+arguments.Encode(), &all); err != nil {
		return all, err
	}
	if all.SearchCounts == nil {
		return all, fmt.Errorf("%s did not search; is it unironic's API?", api.URL())
	}
	for all.NextMarker != "" {
		var page find.Result
		arguments.Set("marker", all.NextMarker)
		if err := api.Get(ctx, "/unironic/nodes?"+arguments.Encode(), &page); err != nil {
			return all, err
		}
		all.Nodes, all.NextMarker = append(all.Nodes, page.Nodes...), page.NextMarker
	}
	return all, nil
}

// quotingHint is for model="PowerEdge R740", of which a shell makes a term and a bare word.
func quotingHint(text string) string {
	terms, _ := query.Parse(text) // The server has taken it.
	for i := 1; i < len(terms); i++ {
		if terms[i-1].Key != "" && terms[i].Key == "" {
			return ` A value with a space needs quotes within the shell's: 'model="PowerEdge R740"'.`
		}
	}
	return ""
}

func describeUnknown(result find.Result) string {
	var byKey []string
	for _, key := range slices.Sorted(maps.Keys(result.UnknownByKey)) {
		byKey = append(byKey, fmt.Sprintf("%s for %d", key, result.UnknownByKey[key]))
	}
	nodes, them := fmt.Sprintf("%d nodes are", result.Unknown), "them"
	if result.Unknown == 1 {
		nodes, them = "1 node is", "it"
	}
	return fmt.Sprintf("%s left out, since a value is unknown: %s. --unknown lists %s.", nodes, strings.Join(byKey, ", "), them)
}
