package rollouts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"unironic/cmd/unironic/internal/person"
	"unironic/cmd/unironic/internal/progress"
	"unironic/cmd/unironic/internal/screen"
	"unironic/conductor/rollout"
	"unironic/db/model"
	"unironic/internal/sleep"
)

const (
	startTries = 5
	startPause = 2 * time.Second
)

var errNotConfirmed = errors.New("nothing was started")

// selection is the body of a preview, and request that of a start.
type (
	selection struct {
		Query   string `json:"select"`
		Runbook string `json:"runbook"`
		OnePer  string `json:"one_per"`
	}
	request struct {
		selection
		UUID          string          `json:"uuid"`
		Batch         int             `json:"batch"`
		MaxFailures   int             `json:"max_failures"`
		RunbookDigest string          `json:"runbook_digest"`
		Nodes         []confirmedNode `json:"nodes"`
	}
	confirmedNode struct {
		UUID        string           `json:"uuid"`
		Action      model.TurnAction `json:"action"`
		ErasesDisks bool             `json:"erases_disks"`
	}
)

type starter struct {
	request
	yes, dryRun, follow, addTrait bool
}

func (o *options) startCommand() *cobra.Command {
	var st starter
	command := &cobra.Command{
		Use: "start", Short: "List the nodes and what will happen to them, ask, and start a rollout",
		Long: "List the nodes and what will happen to them, ask, and start a rollout.\n\n" +
			"Active nodes are serviced, manageable ones are cleaned, and available ones are cleaned and provided again.\n" +
			"Providing runs automated cleaning, which erases their disks unless it is off.\n" +
			"A node that is busy, protected, in maintenance or metal3's is skipped, and so is one without the runbook's trait.\n\n" +
			"To make a runbook, use baremetal runbook create, or POST /v1/runbooks at API version 1.92.",
		Example: "  unironic rollout start --select 'vendor=dell bios!=1.8.2' --runbook CUSTOM_BIOS --batch 10 --max-failures 2\n" +
			"  unironic rollout start --select state=active --runbook CUSTOM_BIOS --batch 4 --one-per extra.rack --yes --follow",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q is not expected; put a query of several terms in quotes: --select 'vendor=dell state=active'", args[0])
			}
			return nil
		},
		PreRunE: func(*cobra.Command, []string) error { return st.check() },
	}
	o.runs(command, func(ctx context.Context, s session, _ []string) error {
		return st.run(ctx, s, person.At(command.InOrStdin(), s.stderr))
	})
	flags := command.Flags()
	flags.StringVar(&st.Query, "select", "", "the nodes, as a `QUERY` of unironic nodes")
	flags.StringVar(&st.Runbook, "runbook", "", "the runbook's `NAME` or UUID")
	flags.IntVar(&st.Batch, "batch", 1, "have at most `N` nodes at work")
	flags.IntVar(&st.MaxFailures, maxFailuresFlag, 0, "pause once more than `N` nodes have failed")
	flags.StringVar(&st.OnePer, "one-per", "", "work on one node at a time for each value of this `FIELD`, such as extra.rack")
	flags.BoolVar(&st.addTrait, "add-trait", false, "first add the runbook's trait to the nodes that would be skipped for lack of it")
	flags.BoolVarP(&st.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&st.dryRun, "dry-run", false, "only list the nodes and what would happen to them")
	flags.BoolVarP(&st.follow, "follow", "f", false, followUsage)
	return command
}

// check finds what the server would refuse only after the person has confirmed.
func (st *starter) check() error {
	switch {
	case strings.TrimSpace(st.Query) == "":
		return errors.New("give --select a query, such as 'resource_class=gpu', or '*' for every node")
	case strings.TrimSpace(st.Runbook) == "":
		return errors.New("give --runbook the name or UUID of a runbook")
	case st.Batch < 1 || st.Batch > rollout.MaxBatch:
		return fmt.Errorf("--batch must be from 1 to %d", rollout.MaxBatch)
	case st.MaxFailures < 0 || st.MaxFailures > rollout.MaxNodes:
		return fmt.Errorf("--max-failures must be from 0 to %d", rollout.MaxNodes)
	case st.addTrait && st.dryRun:
		return errors.New("--add-trait changes nodes, so it cannot go with --dry-run; without --yes, nothing starts unasked")
	default:
		return nil
	}
}

func (st *starter) preview(ctx context.Context, s session) (preview rollout.Preview, err error) {
	err = s.api.Do(ctx, http.MethodPost, rolloutsPath+"/preview", st.selection, &preview)
	return preview, err
}

// addMissingTraits comes before the list, since only a node that has the trait is judged in full.
func (st *starter) addMissingTraits(ctx context.Context, s session, user *person.Person) error {
	preview, err := st.preview(ctx, s)
	lacking := slices.DeleteFunc(preview.Nodes, func(turn model.Turn) bool { return turn.MissingTrait == "" })
	if err != nil || len(lacking) == 0 {
		return err
	}
	bar := progress.New(s.stderr)
	for i, turn := range lacking {
		path := "/v1/nodes/" + url.PathEscape(turn.UUID) + "/traits/" + url.PathEscape(turn.MissingTrait)
		if err := s.api.Do(ctx, http.MethodPut, path, nil, nil); err != nil {
			bar.Clear()
			return fmt.Errorf("add the trait %s to node %s: %w", turn.MissingTrait, rollout.Label(turn), err)
		}
		bar.Show("Adding the trait", i+1, len(lacking))
	}
	bar.Clear()
	user.Tell(fmt.Sprintf("Added the trait %s to %d of the nodes.", lacking[0].MissingTrait, len(lacking)))
	return nil
}

func (st *starter) run(ctx context.Context, s session, user *person.Person) error {
	if st.addTrait {
		if err := st.addMissingTraits(ctx, s, user); err != nil {
			return err
		}
	}
	preview, err := st.preview(ctx, s)
	if err != nil {
		return err
	}
	out := s.out
	if out.JSON && !st.dryRun { // Standard output is for the rollout alone.
		out = screen.On(s.stderr)
	}
	if err := out.RolloutPreview(preview, st.Batch, st.MaxFailures); err != nil {
		return err
	}
	switch {
	case len(preview.Nodes) == 0:
		return errors.New("no node matches the query")
	case !slices.ContainsFunc(preview.Nodes, func(turn model.Turn) bool { return turn.Action != model.ActionSkip }):
		return errors.New("every node would be skipped")
	case st.dryRun:
		return nil
	}
	if err := st.confirm(user, preview.Erasing); err != nil {
		return err
	}
	started, err := st.send(ctx, s, preview)
	switch {
	case err != nil:
		return err
	case st.follow:
		user.Tell("Started rollout " + started.UUID + ". It goes on if this command ends.")
		return s.follow(ctx, started.UUID)
	default:
		return s.out.RolloutStarted(started)
	}
}

func (st *starter) confirm(user *person.Person, erasing int) error {
	if st.yes {
		return nil
	}
	if !user.CanAnswer() {
		return fmt.Errorf("%w: there is no terminal to ask at; give --yes to go ahead", errNotConfirmed)
	}
	question, agreement := "Go ahead? [y/N] ", []string{"y", "yes"}
	if erasing > 0 {
		question = fmt.Sprintf("To go ahead, type the number of nodes whose disks will be erased (%d): ", erasing)
		agreement = []string{strconv.Itoa(erasing)}
	}
	if answer, _ := user.Ask(question); !slices.Contains(agreement, strings.ToLower(answer)) { // No answer is a no.
		return errNotConfirmed
	}
	return nil
}

// send starts exactly what the preview has listed. The UUID makes it safe to try again.
func (st *starter) send(ctx context.Context, s session, preview rollout.Preview) (started rollout.Summary, err error) {
	st.UUID, st.Runbook, st.RunbookDigest = uuid.NewString(), preview.Runbook.UUID, preview.Runbook.Digest
	for _, turn := range preview.Nodes {
		st.Nodes = append(st.Nodes, confirmedNode{turn.UUID, turn.Action, turn.ErasesDisks})
	}
	for try := 1; ; try++ {
		if err = s.api.Do(ctx, http.MethodPost, rolloutsPath, st.request, &started); !mayPass(err) {
			return started, err
		}
		if try == startTries || !sleep.For(ctx, startPause) {
			fmt.Fprintf(s.stderr, "unironic: it may have started all the same; see unironic rollout show %s\n", st.UUID)
			return started, err
		}
	}
}
