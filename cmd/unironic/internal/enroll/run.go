package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"unironic/cmd/unironic/internal/enroll/inventory"
	"unironic/db/model"
)

// requestsAtOnce leaves most of the server's database connections to its other clients.
const requestsAtOnce = 4

// node is a row, and what has become of it.
type node struct {
	*inventory.Row
	// stored is the server's last answer. Until the node is created, that is a dry run's.
	stored enrolled
	// protocol is that of the row's Protocols to which the answer belongs.
	protocol string
	// unverified means that the node will not check its BMC's certificate, though nobody has asked for that.
	unverified bool
	// faultsTold counts the faults that have been printed.
	faultsTold int
}

func (n *node) isSound() bool { return len(n.Faults) == 0 }
func (n *node) isNew() bool   { return n.isSound() && n.stored.Created }

// run is one run of the command.
type run struct {
	*options
	server server
	report *report
	nodes  []*node
}

func (r *run) enroll(ctx context.Context) error {
	if err := r.check(ctx); err != nil {
		return err
	}
	target := model.State(r.to)
	if r.dryRun {
		for _, n := range r.nodes {
			r.report.outcome(n, true)
		}
		r.report.summary(r.nodes, true)
		r.report.forecast(r.nodes, target)
		return r.report.err
	}
	if err := r.confirmErasing(ctx, target); err != nil {
		return err
	}
	err := r.create(ctx)
	if err == nil && target != model.Enroll {
		err = r.advance(ctx, target)
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted. What has begun goes on; run the command again to finish")
	case err != nil:
		return err
	}
	return r.report.err
}

// check tells of each stage's faults at once, since the BMCs may take a minute. A row with a fault goes no further.
func (r *run) check(ctx context.Context) error {
	r.report.faults(r.nodes)
	if err := r.askServer(ctx, r.where((*node).isSound)); err != nil {
		return err
	}
	r.report.faults(r.nodes)
	var hint string
	if toAsk := r.where(func(n *node) bool { return n.isNew() && n.BMC != nil }); !r.noCheck && len(toAsk) > 0 {
		checker := newBMCChecker(r.probe, r.report.counter("Asking the BMCs", len(toAsk)))
		if err := checker.checkAll(ctx, toAsk); err != nil {
			return err
		}
		if checker.someSilent {
			hint = ". If only the conductors have a route to the BMCs, give --no-check"
		}
		// The rows now have their protocols, systems and interfaces.
		var rows []*inventory.Row
		for _, n := range r.nodes {
			rows = append(rows, n.Row)
		}
		inventory.FindDuplicates(rows)
		if err := r.askServer(ctx, slices.DeleteFunc(toAsk, func(n *node) bool { return !n.isSound() })); err != nil {
			return err
		}
		r.report.faults(r.nodes)
	}
	if faulty := len(r.nodes) - len(r.where((*node).isSound)); faulty > 0 {
		return fmt.Errorf("nothing is enrolled: faults in %d of %s%s", faulty, counted(len(r.nodes), "row"), hint)
	}
	return nil
}

func (r *run) where(passes func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return !passes(n) })
}

// askServer finds out which nodes are there already, and which rows it would refuse.
func (r *run) askServer(ctx context.Context, nodes []*node) error {
	count := r.report.counter("Checking the rows", len(nodes))
	return inParallel(ctx, nodes, requestsAtOnce, func(ctx context.Context, n *node) error {
		defer count()
		return r.server.preview(ctx, n)
	})
}

// confirmErasing asks only a person. A script has said all that it can with --to available.
func (r *run) confirmErasing(ctx context.Context, target model.State) error {
	toErase := r.where(func(n *node) bool { return willBeErased(n, target) })
	if len(toErase) == 0 {
		return nil
	}
	r.report.tell(erasingNotice(toErase, "will be"))
	if r.yes || !r.report.user.CanAnswer() {
		return nil
	}
	answer, _ := r.report.user.Ask("To go ahead, type the number of machines: ") // No answer is a no.
	if answer != fmt.Sprint(len(toErase)) {
		return errors.New("nothing is enrolled, since the answer was not that number; --to manageable erases nothing")
	}
	return ctx.Err()
}

func erasingNotice(nodes []*node, verb string) string {
	var there []string
	for _, n := range nodes {
		if !n.stored.Created {
			there = append(there, n.label())
		}
	}
	notice := fmt.Sprintf("The disks of %s %s ERASED by automated cleaning, unless that is turned off.",
		counted(len(nodes), "machine"), verb)
	if len(there) > 0 {
		notice += fmt.Sprintf(" That includes %d enrolled earlier: %s.", len(there), firstOf(there))
	}
	return notice
}

// create goes in the file's order, which lists of nodes then keep. The check has passed, so a refusal means that the
// server has changed meanwhile, and the other rows are no worse for it.
func (r *run) create(ctx context.Context) error {
	count := r.report.counter("Enrolling", len(r.nodes))
	for i, n := range r.nodes {
		if n.stored.Created || len(n.stored.Added) > 0 {
			if err := r.server.store(ctx, n); err != nil {
				return fmt.Errorf("stopped at %s, after %s; run the command again to finish: %w",
					n.Place, counted(i, "row"), err)
			}
		}
		if n.isSound() {
			r.report.outcome(n, false)
		}
		count()
	}
	r.report.faults(r.nodes)
	stored := r.where((*node).isSound)
	r.report.summary(stored, false)
	if refused := len(r.nodes) - len(stored); refused > 0 {
		return fmt.Errorf("the server has refused %s that it had passed, so no node's state is changed",
			counted(refused, "row"))
	}
	return nil
}

// inParallel stops at the first error.
func inParallel[T any](ctx context.Context, items []T, limit int, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, item) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
