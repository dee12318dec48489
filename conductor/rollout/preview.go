package rollout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/audit"
	"unironic/conductor/find"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/budget"
	"unironic/internal/redact"
)

const (
	// MaxNodes and MaxBatch bound one rollout.
	MaxNodes = 100_000
	MaxBatch = 1000

	// nodesPerRead bounds the memory of a preview, which needs each node whole but keeps only its turn.
	nodesPerRead  = 200
	turnFootprint = 2 << 10
)

// Selection says which runbook is to run on which nodes.
type Selection struct {
	// Query chooses the nodes, unless UUIDs names them.
	Query string
	UUIDs []string
	// Runbook must have a trait.
	Runbook *model.Runbook
	OnePer  string
}

// Preview is what a rollout would do.
type Preview struct {
	Query   string         `json:"select"`
	Runbook RunbookSummary `json:"runbook"`
	OnePer  string         `json:"one_per"`
	// Unknown counts the nodes that the query left out because it needs a value that is not known.
	Unknown int `json:"unknown"`
	// Erasing counts the nodes whose disks would be erased.
	Erasing  int          `json:"erasing"`
	Warnings []string     `json:"warnings"`
	Nodes    []model.Turn `json:"nodes"`
}

// Preview stores nothing.
func (r *Rollouts) Preview(ctx context.Context, selection Selection, caller model.Caller) (*Preview, error) {
	rollout, err := draft(selection, caller)
	if err != nil {
		return nil, err
	}
	preview := &Preview{Query: rollout.Query, Runbook: summariseRunbook(selection.Runbook), OnePer: rollout.OnePer}
	preview.Runbook.Digest = digest(selection.Runbook)
	if preview.Nodes, preview.Unknown, err = r.judgeAll(ctx, rollout, selection); err != nil {
		return nil, err
	}
	preview.Erasing = count(preview.Nodes, func(turn model.Turn) bool { return turn.ErasesDisks })
	preview.Warnings = warnings(rollout, preview)
	if rollout.Owner != nil && (len(caller.Rights.Projects) > 1 || caller.Rights.MayEverywhere(access.ReadNode)) {
		preview.Warnings = append(preview.Warnings,
			"The runbook is project "+*rollout.Owner+"'s, so the rollout covers only the nodes that it owns or leases.")
	}
	return preview, nil
}

// draft returns the rollout that a selection would become, without its limits.
func draft(selection Selection, caller model.Caller) (*model.Rollout, error) {
	runbook := selection.Runbook
	rollout := &model.Rollout{
		State: model.RolloutRunning, Query: redact.Text(strings.TrimSpace(selection.Query)), Runbook: *runbook,
	}
	err := setStarter(rollout, runbook, caller)
	if err != nil {
		return nil, err
	}
	if rollout.OnePer, err = parseField(selection.OnePer); err != nil {
		return nil, err
	}
	return rollout, plan.CheckRunbook(runbook, nil, true)
}

// digest changes with each edit of a runbook. It is not made from the steps, which may hold secrets.
func digest(runbook *model.Runbook) string {
	edited := runbook.CreatedAt
	if runbook.UpdatedAt != nil {
		edited = *runbook.UpdatedAt
	}
	sum := sha256.Sum256(fmt.Append(nil, runbook.UUID, edited.UnixMicro()))
	return hex.EncodeToString(sum[:16])
}

// judgeAll returns a turn for each selected node, and how many the query left out for an unknown value.
func (r *Rollouts) judgeAll(
	ctx context.Context, rollout *model.Rollout, selection Selection,
) (turns []model.Turn, unknown int, err error) {
	judge := judgeFor(rollout)
	uuids := withoutRepeats(selection.UUIDs)
	if len(uuids) == 0 {
		found, err := find.Select(ctx, r.catalog.For(judge.starter), selection.Query)
		if err != nil {
			return nil, 0, err
		}
		uuids, unknown = found.UUIDs, found.Unknown
	}
	if len(uuids) > MaxNodes {
		return nil, 0, invalid("A rollout can have at most %d nodes. Select fewer.", MaxNodes)
	}
	if err := budget.Reserve(ctx, int64(len(uuids))*turnFootprint); err != nil {
		return nil, 0, err
	}
	turns = make([]model.Turn, 0, len(uuids))
	held := budget.From(ctx).Size()
	for some := range slices.Chunk(uuids, nodesPerRead) {
		judged, err := r.judgeSome(ctx, judge, some)
		if err != nil {
			return nil, 0, err
		}
		turns = append(turns, judged...)
		budget.From(ctx).ShrinkTo(held)
	}
	return turns, unknown, nil
}

func withoutRepeats(uuids []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(uuids), func(uuid string) bool {
		repeated := seen[uuid]
		seen[uuid] = true
		return repeated
	})
}

func (r *Rollouts) judgeSome(ctx context.Context, judge judge, uuids []string) ([]model.Turn, error) {
	nodes, err := catalog.Nodes.All(ctx, r.catalog.For(judge.starter), catalog.NodeUUID.OneOf(uuids))
	if err != nil {
		return nil, err
	}
	served, err := r.store.ServingConductors(ctx)
	if err != nil {
		return nil, err
	}
	var ids []int64
	byUUID, policies := map[string]*model.Node{}, map[string]*model.ConductorPolicy{}
	for _, node := range nodes {
		ids, byUUID[node.UUID] = append(ids, node.ID), node
		if _, read := policies[node.ConductorGroup]; !read {
			if policies[node.ConductorGroup], err = r.store.ConductorPolicy(ctx, node.ConductorGroup); err != nil {
				return nil, err
			}
		}
	}
	others, err := db.RolloutsOfNodes(ctx, r.store, ids, model.TurnPending, model.TurnWorking)
	if err != nil {
		return nil, err
	}
	turns := make([]model.Turn, len(uuids))
	for i, uuid := range uuids {
		node := byUUID[uuid]
		if node == nil {
			turns[i] = skipped(model.Turn{UUID: uuid}, "It could not be found.")
			continue
		}
		turns[i] = judge.turnFor(node, surroundings{r.intake.SettingsUnder(policies[node.ConductorGroup]), others[node.ID]})
		if turns[i].State == model.TurnPending && served[node.ConductorGroup] == "" {
			turns[i] = skipped(turns[i], noConductorFor(node.ConductorGroup))
		}
	}
	return turns, nil
}

func count(turns []model.Turn, counts func(model.Turn) bool) (found int) {
	for _, turn := range turns {
		if counts(turn) {
			found++
		}
	}
	return found
}

// warnings lists what the starter should know before confirming, the gravest first.
func warnings(rollout *model.Rollout, preview *Preview) []string {
	var erasing, custom, holds []string
	for _, step := range plan.RunbookSteps(&rollout.Runbook) {
		switch {
		case audit.DestroysData(step):
			erasing = append(erasing, step.String())
		case step.Name == "hold":
			holds = append(holds, step.String())
		case !plan.IsReserved(step) && !plan.IsBMCStep(step.String()):
			custom = append(custom, step.String())
		}
	}
	active := count(preview.Nodes, func(turn model.Turn) bool { return turn.Action == model.ActionService })
	valueless := count(preview.Nodes, func(turn model.Turn) bool { return turn.State == model.TurnPending && turn.Value == "" })
	unapproved := count(preview.Nodes, func(turn model.Turn) bool { return turn.MissingTrait != "" })
	found := []string{}
	warn := func(applies bool, format string, args ...any) {
		if applies {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	warn(preview.Erasing > 0 && erasing != nil, "The runbook ERASES THE DISKS of %s, by %s.",
		nodeCount(preview.Erasing), strings.Join(erasing, " and "))
	warn(active > 0 && erasing != nil, "That destroys the instances on the active ones: %s.", nodeCount(active))
	warn(preview.Erasing > 0 && erasing == nil, "Automated cleaning ERASES THE DISKS of %s on the way back to available.",
		nodeCount(preview.Erasing))
	warn(active > 0 && erasing == nil, "Servicing may restart the instances on %s.", nodeCount(active))
	warn(unapproved > 0, "A runbook runs only on nodes that have its trait, and %s is missing from %s. To add it, give "+
		"unironic rollout start --add-trait, or use Traits in the dashboard.", rollout.Runbook.Traits[0], nodeCount(unapproved))
	warn(custom != nil, "The agent runs %s, and unironic cannot tell what that does to the disks.",
		strings.Join(custom, " and "))
	warn(holds != nil, "The runbook holds each node until somebody unholds it. A held node keeps its place in the batch.")
	warn(rollout.OnePer != "" && valueless > 0, "%s is not set on %s. Such nodes go one at a time, as if they shared a value.",
		rollout.OnePer, nodeCount(valueless))
	return found
}

func nodeCount(nodes int) string {
	if nodes == 1 {
		return "1 node"
	}
	return fmt.Sprintf("%d nodes", nodes)
}

func invalid(format string, args ...any) error { return model.Refuse(model.Invalid, format, args...) }

func conflict(format string, args ...any) error { return model.Refuse(model.Conflict, format, args...) }
