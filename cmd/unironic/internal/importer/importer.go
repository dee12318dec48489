// Package importer holds the import command, which copies what an Ironic knows into a unironic through the APIs of
// both. The source, Ironic, is only read. The target checks and stores each item, and takes a node together with its
// parts: its ports, port groups, volumes, allocation and inventory.
package importer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/importer/passwords"
	"unironic/conductor/importing"
	"unironic/db/model"
)

const nodesAtOnce = 8

// Config describes a run. Without From, it only supplies passwords.
type Config struct {
	From, To               *client.Client
	Passwords              *passwords.Table
	DryRun, IncludeDeleted bool
	// Progress is told what is being done. total is 0 while it is unknown. Calls do not overlap.
	Progress func(doing string, done, total int)
}

type run struct {
	Config
	from, to server
	lists    map[kind][]model.Object
	// orphans holds the UUIDs of the nodes whose parent the source does not have.
	orphans map[string]bool

	mu     sync.Mutex // guards Passwords, Progress and the rest
	report *Report
	// present holds the UUIDs of the nodes that the target has, or would have after a dry run.
	present map[string]bool
	sent    int
}

// Run does the import. It returns a report even with an error, since what was stored until then stays.
func Run(ctx context.Context, cfg Config) (*Report, error) {
	r := &run{
		Config: cfg, report: &Report{dryRun: cfg.DryRun}, lists: map[kind][]model.Object{}, present: map[string]bool{},
	}
	var err error
	if r.to, err = connect(ctx, cfg.To, math.MaxInt); err != nil {
		return r.report, fmt.Errorf("--url: %w", err)
	}
	if cfg.From != nil {
		if err := r.copyAll(ctx); err != nil {
			return r.report, err
		}
	}
	if err := r.supplyPasswords(ctx); err != nil {
		return r.report, err
	}
	r.report.unusedLines = r.Passwords.Unused()
	return r.report, nil
}

func (r *run) copyAll(ctx context.Context) (err error) {
	if err := r.checkTarget(ctx); err != nil {
		return err
	}
	if r.from, err = connect(ctx, r.From, r.to.minor); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	r.report.source = fmt.Sprintf("%s (API 1.%d)", r.from.URL(), r.from.minor)
	for _, k := range []kind{
		nodes, ports, portgroups, connectors, targets, allocations, chassis, templates, runbooks, rules,
	} {
		r.lists[k], err = r.from.list(ctx, k, func(done int) { r.Progress("Reading "+k.words, done, 0) })
		// A node needs all its parts, but a policy that hides templates, runbooks or rules need not stop the import.
		optional := k == templates || k == runbooks || k == rules
		if optional && client.Status(err) == http.StatusForbidden {
			r.report.add(k, "all", answer{Outcome: importing.LeftOut, Notes: []string{err.Error()}})
		} else if err != nil {
			return err
		}
	}
	for _, k := range []kind{chassis, templates, runbooks, rules, allocations} {
		for i, item := range r.lists[k] {
			if k == allocations && model.Text(item, "node_uuid") != "" {
				continue
			}
			got, err := r.send(ctx, k, item)
			if err != nil {
				return err
			}
			r.report.add(k, label(item), got)
			r.Progress("Importing "+k.words, i+1, len(r.lists[k]))
		}
	}
	return r.copyNodes(ctx)
}

// checkTarget finds a read-only user, or swapped URLs, before the long read of the source. It stores nothing.
func (r *run) checkTarget(ctx context.Context) error {
	if r.From.URL() == r.To.URL() {
		return errors.New("--from and --url name the same server")
	}
	err := r.to.Do(ctx, http.MethodPost, "/unironic/import/chassis?dry_run=true", model.Object{}, nil)
	switch status := client.Status(err); {
	case status == http.StatusBadRequest:
		return nil
	case err == nil || status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fmt.Errorf("--url: %s is not a unironic that can import; "+
			"--from is the old Ironic and --url the new service", r.to.URL())
	default:
		return fmt.Errorf("--url: %w", err)
	}
}

// answer is what the target reports for one item.
type answer struct {
	Outcome        importing.Outcome `json:"outcome"`
	Notes          []string          `json:"notes"`
	AwaitsPassword bool              `json:"awaits_password"`
}

// send imports one item. If the target refuses the item, that is an answer. Any other failure is an error, since the
// next item would fail too.
func (r *run) send(ctx context.Context, k kind, body model.Object) (got answer, err error) {
	query := url.Values{"dry_run": {fmt.Sprint(r.DryRun)}}
	if k == nodes {
		query.Set("include_deleted", fmt.Sprint(r.IncludeDeleted))
	}
	err = r.to.Do(ctx, http.MethodPost, "/unironic/import/"+k.name+"?"+query.Encode(), body, &got)
	if reason, refused := refusalOf(err); refused {
		return answer{Outcome: importing.LeftOut, Notes: []string{reason}}, nil
	}
	return got, err
}

func refusalOf(err error) (reason string, refused bool) {
	refusal, ok := errors.AsType[*client.Error](err)
	ofItem := []int{
		http.StatusBadRequest, http.StatusNotAcceptable, http.StatusConflict, http.StatusRequestEntityTooLarge,
	}
	if !ok || !slices.Contains(ofItem, refusal.Status) {
		return "", false
	}
	return refusal.Message, true
}

// copyNodes copies parents before their children.
func (r *run) copyNodes(ctx context.Context) error {
	bodies := r.nodeBodies()
	r.orphans = map[string]bool{}
	for _, node := range r.lists[nodes] {
		// Ironic keeps the UUID of a parent that was deleted.
		if parent := model.Text(node, "parent_node"); parent != "" && bodies[parent] == nil {
			node["parent_node"], r.orphans[model.Text(node, "uuid")] = nil, true
		}
	}
	for waiting := r.lists[nodes]; len(waiting) > 0; {
		var ready, later []model.Object
		for _, node := range waiting {
			if parent := model.Text(node, "parent_node"); parent == "" || r.present[parent] {
				ready = append(ready, node)
			} else {
				later = append(later, node)
			}
		}
		if len(ready) == 0 && !r.DryRun {
			// The parent may be there from an earlier import. If not, the service refuses the child.
			ready, later = later, nil
		} else if len(ready) == 0 {
			for _, node := range later {
				r.Passwords.Find(identifiersOf(node))
				r.report.add(nodes, label(node),
					answer{Outcome: importing.LeftOut, Notes: []string{"Its parent node was left out."}})
			}
			return nil
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(nodesAtOnce)
		for _, node := range ready {
			group.Go(func() error { return r.copyNode(ctx, node, bodies[model.Text(node, "uuid")]) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		waiting = later
	}
	return nil
}

var partKeys = map[kind]string{
	ports: "ports", portgroups: "portgroups", connectors: "volume_connectors", targets: "volume_targets",
}

func (r *run) nodeBodies() map[string]model.Object {
	bodies := map[string]model.Object{}
	for _, node := range r.lists[nodes] {
		bodies[model.Text(node, "uuid")] = model.Object{"source": r.from.URL(), "node": node}
	}
	for _, k := range []kind{ports, portgroups, connectors, targets, allocations} {
		for _, item := range r.lists[k] {
			switch owner := model.Text(item, "node_uuid"); {
			case owner == "":
			case bodies[owner] == nil:
				r.report.add(k, label(item),
					answer{Outcome: importing.LeftOut, Notes: []string{"Ironic did not list its node."}})
			case k == allocations:
				bodies[owner]["allocation"] = item
			default:
				others, _ := bodies[owner][partKeys[k]].([]model.Object)
				bodies[owner][partKeys[k]] = append(others, item)
			}
		}
	}
	return bodies
}

func (r *run) copyNode(ctx context.Context, node, body model.Object) error {
	uuid := model.Text(node, "uuid")
	inventory, inventoryErr := r.from.inventory(ctx, uuid)
	if inventoryErr != nil && client.Status(inventoryErr) == 0 {
		return fmt.Errorf("read the inventory of node %s: %w", uuid, inventoryErr)
	} else if inventory != nil {
		body["inventory"] = inventory
	}
	defer delete(body, "inventory") // a fleet's inventories are too large to keep
	r.mu.Lock()
	body["password"] = r.Passwords.Find(identifiersOf(node))
	r.mu.Unlock()

	got, err := r.send(ctx, nodes, body)
	if err != nil {
		return fmt.Errorf("import node %s: %w", uuid, err)
	}
	if inventoryErr != nil && got.Outcome != importing.LeftOut {
		got.Notes = append(got.Notes,
			fmt.Sprintf("Its inventory was left out: Ironic answered %d. The next import tries again.",
				client.Status(inventoryErr)))
	}
	if r.orphans[uuid] && got.Outcome != importing.LeftOut {
		got.Notes = append(got.Notes, "Ironic does not list its parent node, so here it has no parent.")
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.add(nodes, label(node), got)
	r.present[uuid] = got.Outcome != importing.LeftOut
	if got.Outcome == importing.Imported || got.Outcome == importing.Updated {
		r.report.countParts(body)
	}
	if got.AwaitsPassword && r.DryRun {
		r.report.awaiting = append(r.report.awaiting, label(node))
	}
	r.sent++
	r.Progress("Importing nodes", r.sent, len(r.lists[nodes]))
	return nil
}
