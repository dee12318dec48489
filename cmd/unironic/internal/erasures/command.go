// Package erasures holds the erasures command, which shows and exports erase records. It only reads.
package erasures

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/apiflags"
	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/screen"
	"unironic/db/model"
	"unironic/internal/spreadsheet"
)

// Command returns the erasures command.
func Command(version string) *cobra.Command {
	server := apiflags.Flags{UserAgent: "unironic-erasures/" + version}
	var asJSON, asCSV bool
	command := &cobra.Command{
		Use:   "erasures [NODE]",
		Short: "Show or export the records of erased disks",
		Long: "Show or export the records of erased disks, newest first. NODE is a name or a UUID, of a deleted node too.\n\n" +
			"It changes nothing, and logs in as explain does.",
		Example: "  unironic erasures worker-3\n" +
			"  unironic erasures --serial S4EWNX0R123456\n" +
			"  unironic erasures --since 2026-01-01 --until 2026-03-31 --csv >erasures.csv",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: server.CompleteNode,
		RunE: func(command *cobra.Command, args []string) error {
			query := url.Values{"node": args}
			for _, name := range []string{"serial", "since", "until"} {
				if flag := command.Flags().Lookup(name); flag.Changed || flag.Value.String() != "" {
					query.Set(name, flag.Value.String())
				}
			}
			api, err := server.Connect(command.ErrOrStderr())
			if err != nil {
				return err
			}
			defer api.Close()
			if asCSV {
				return export(command.Context(), api, query, command.OutOrStdout())
			}
			records, err := fetch(command.Context(), api, query)
			if err != nil {
				return err
			}
			out := screen.On(command.OutOrStdout())
			out.JSON = asJSON
			return out.Erasures(records)
		},
	}
	flags := command.Flags()
	server.Add(flags)
	flags.String("serial", "", "only those of the disk or the machine with this `serial` number")
	flags.String("since", "", "only those that ended at this `time` or later, such as 2026-03-01 or 2026-03-01T14:30Z")
	flags.String("until", "", "only those that ended by this `time`; a date includes its day, in UTC")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.BoolVar(&asCSV, "csv", false, "print CSV, with a row for each disk")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	return command
}

// fetch reads every page.
func fetch(ctx context.Context, api *client.Client, query url.Values) ([]model.Erasure, error) {
	records := []model.Erasure{}
	for {
		var page struct {
			Erasures []model.Erasure `json:"erasures"`
			Next     string          `json:"next"`
		}
		if err := api.Get(ctx, "/unironic/erasures?"+query.Encode(), &page); err != nil {
			return nil, err
		}
		if records = append(records, page.Erasures...); page.Next == "" || len(page.Erasures) == 0 {
			return records, nil
		}
		query.Set("marker", records[len(records)-1].UUID)
	}
}

// export leaves out the byte order mark, which would be part of the first column's name for a script.
func export(ctx context.Context, api *client.Client, query url.Values, out io.Writer) error {
	response, err := api.Open(ctx, "/unironic/erasures.csv?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	if start, _ := body.Peek(len(spreadsheet.BOM)); string(start) == spreadsheet.BOM {
		_, _ = body.Discard(len(start)) // These bytes are in the buffer.
	}
	if _, err := io.Copy(out, body); err != nil {
		return fmt.Errorf("the export is not complete: %w", err)
	}
	return nil
}
