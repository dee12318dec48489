package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"unironic/conductor/rollout"
	"unironic/db/model"
)

var actionWords = map[model.TurnAction]string{
	model.ActionService: "service", model.ActionClean: "clean", model.ActionCleanAndProvide: "clean, then provide",
	model.ActionSkip: "skip",
}

func actionOf(turn model.Turn) string {
	if turn.ErasesDisks && turn.State == model.TurnPending {
		return actionWords[turn.Action] + "; ERASES ITS DISKS"
	}
	return actionWords[turn.Action]
}

// RolloutPreview lists the nodes first, so that the totals and the warnings stand right above the question.
func (s *Screen) RolloutPreview(preview rollout.Preview, batch, maxFailures int) error {
	return show(s, preview, preview, time.Now(), func(p *page, preview rollout.Preview) {
		counts := map[model.TurnAction]int{}
		p.turns(preview.Nodes, preview.OnePer, "WHAT WILL HAPPEN", func(turn model.Turn) (state, what string) {
			counts[turn.Action]++
			if what = actionOf(turn); turn.Reason != "" {
				what += ": " + turn.Reason
			}
			return string(turn.NodeState), what
		})
		p.runbook(preview.Runbook)
		p.row("Nodes", plain, fmt.Sprintf("%d selected: %s", len(preview.Nodes), tally(
			part{counts[model.ActionService], "to service"}, part{counts[model.ActionClean], "to clean"},
			part{counts[model.ActionCleanAndProvide], "to clean and provide"}, part{counts[model.ActionSkip], "to skip"})))
		if preview.Unknown > 0 {
			p.row("Left out", bold, fmt.Sprintf("%d more, for which a value in the query is unknown", preview.Unknown))
		}
		p.pace(batch, maxFailures, preview.OnePer)
		for _, warning := range preview.Warnings {
			p.row("Warning", alarm, warning)
		}
	})
}

// RolloutStarted says how to go on with a rollout whose preview has just been shown.
func (s *Screen) RolloutStarted(started rollout.Summary) error {
	return show(s, started, started, time.Now(), func(p *page, started rollout.Summary) {
		p.row("Started", bold, "rollout "+started.UUID)
		p.row("Progress", plain, progressOf(started.Counts))
		p.command("Watch it", "unironic rollout show --follow "+started.UUID)
	})
}

// Rollout shows one, with the nodes that it has been read with.
func (s *Screen) Rollout(one rollout.Summary) error {
	return show(s, one, one, time.Now(), (*page).rollout)
}

// Rollouts shows a line for each.
func (s *Screen) Rollouts(all []rollout.Summary) error {
	return show(s, all, all, time.Now(), func(p *page, all []rollout.Summary) {
		if len(all) == 0 {
			p.line("", plain, "There is no rollout.")
			return
		}
		rows := [][]string{{"UUID", "STATE", "RUNBOOK", "STARTED", "NODES"}}
		for _, one := range all {
			rows = append(rows, []string{
				one.UUID, string(one.State), one.Runbook.Name, p.age(one.CreatedAt) + " ago", progressOf(one.Counts),
			})
		}
		p.columns(rows)
	})
}

func (p *page) rollout(one rollout.Summary) {
	p.turns(one.Nodes, one.OnePer, "DETAIL", func(turn model.Turn) (state, what string) {
		return string(turn.State), cmp.Or(turn.Reason, string(turn.NodeState), actionOf(turn))
	})
	p.row("Rollout", bold, one.UUID)
	p.runbook(one.Runbook)
	p.row("Query", plain, one.Query)
	p.row("Started", plain, p.moment(one.CreatedAt)+" by "+one.StartedBy)
	if one.EndedAt != nil {
		p.row("Ended", plain, p.moment(*one.EndedAt))
	}
	p.pace(one.Batch, one.MaxFailures, one.OnePer)
	if one.FailuresAccepted > 0 && one.EndedAt == nil {
		p.row("", plain, fmt.Sprintf("not counting %d from before it was resumed", one.FailuresAccepted))
	}
	p.row("Progress", plain, progressOf(one.Counts))
	look := bold
	if one.State == model.RolloutPaused || one.Counts.Failed > 0 {
		look = alarm
	}
	p.row("State", look, string(one.State))
	p.row("", plain, one.Reason)
	troubled := slices.IndexFunc(one.Nodes, func(turn model.Turn) bool {
		return turn.State == model.TurnFailed || turn.State == model.TurnWorking && turn.Reason != ""
	})
	if troubled >= 0 {
		p.command("Find out", "unironic explain "+one.Nodes[troubled].UUID)
	}
	if one.State == model.RolloutPaused && one.MayControl {
		p.command("Go on", "unironic rollout resume "+one.UUID)
		p.command("Give up", "unironic rollout cancel "+one.UUID)
	}
}

func (p *page) command(label, text string) {
	p.line(fmt.Sprintf("%-*s", labelWidth, label), typed, text)
}

func (p *page) runbook(runbook rollout.RunbookSummary) {
	p.row("Runbook", plain, runbook.Name+": "+strings.Join(runbook.Steps, ", "))
}

func (p *page) pace(batch, maxFailures int, onePer string) {
	text := fmt.Sprintf("%d at a time", batch)
	if onePer != "" {
		text += ", and one for each " + onePer
	}
	if maxFailures == 0 {
		text += "; pauses at the first failure"
	} else {
		text += fmt.Sprintf("; pauses once more than %d have failed", maxFailures)
	}
	p.row("Pace", plain, text)
}

// turns is a table with a line for each node.
func (p *page) turns(turns []model.Turn, onePer, lastHeading string, describe func(model.Turn) (state, what string)) {
	if len(turns) == 0 {
		return
	}
	rows := [][]string{{"NODE", strings.ToUpper(onePer), "STATE", lastHeading}}
	for _, turn := range turns {
		state, what := describe(turn)
		rows = append(rows, []string{rollout.Label(turn), cmp.Or(turn.Value, "-"), state, shortened(what, longestText)})
	}
	if onePer == "" {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	p.columns(rows)
	p.WriteString("\n")
}

// columns aligns rows of cells.
func (p *page) columns(rows [][]string) {
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = Printable(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // A page takes every write.
}

func progressOf(counts rollout.Counts) string {
	return fmt.Sprintf("%d in all: %s", counts.Total, tally(part{counts.Succeeded, "succeeded"}, part{counts.Failed, "failed"},
		part{counts.Skipped, "skipped"}, part{counts.Working, "at work"}, part{counts.Pending, "pending"}))
}

type part struct {
	count int
	what  string
}

// tally lists the parts that are not empty.
func tally(parts ...part) string {
	var words []string
	for _, part := range parts {
		if part.count > 0 {
			words = append(words, fmt.Sprint(part.count, " ", part.what))
		}
	}
	return cmp.Or(strings.Join(words, ", "), "none")
}
