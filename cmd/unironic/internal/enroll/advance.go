package enroll

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"unironic/cmd/unironic/internal/client"
	"unironic/conductor/lifecycle"
	"unironic/db/model"
	"unironic/internal/sleep"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 3 * time.Second
	// outageTime is how long the server may be away, as for a restart, before the wait is given up.
	outageTime = time.Minute
)

// stages are the states in which a node may be given the next verb, or be on its way.
var stages = []model.State{model.Enroll, model.Verifying, model.Manageable}

// willBeErased goes by the state at the check. A node that gets to one of the stages later is not touched, since nobody
// has been told that it would be.
func willBeErased(n *node, target model.State) bool {
	return target == model.Available && !n.stored.Maintenance && slices.Contains(stages, n.stored.State)
}

// result is how a node's way to the target has ended.
type result int

const (
	underWay result = iota
	arrived
	// leftAlone is for a node that is past the target, or in other hands.
	leftAlone
	failed
)

// mover takes one node to the target. It sends each verb at most once, so that a wrong password is not tried again and
// again.
type mover struct {
	*node
	target model.State
	sent   map[lifecycle.Event]bool
	// refusal is the server's, of the last verb.
	refusal error
	result  result
	// remark says why the node has not arrived.
	remark string
}

// advance takes every node as far as it can go, and waits for them all.
func (r *run) advance(ctx context.Context, target model.State) error {
	var moving []*mover
	for _, n := range r.nodes {
		moving = append(moving, &mover{node: n, target: target, sent: map[lifecycle.Event]bool{}})
	}
	results := map[result]int{}
	count := r.report.counter("Waiting until "+string(target), len(moving))
	lastAnswer := time.Now()
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		err := inParallel(ctx, moving, requestsAtOnce, func(ctx context.Context, m *mover) error {
			return m.step(ctx, r.server)
		})
		moving = slices.DeleteFunc(moving, func(m *mover) bool {
			if m.result != underWay {
				results[m.result]++
				r.report.moved(m)
				count()
			}
			return m.result != underWay
		})
		if err == nil {
			lastAnswer = time.Now()
		} else if !isOutage(err) || time.Since(lastAnswer) > outageTime {
			return fmt.Errorf("stopped waiting for %s; run the command again to finish: %w", counted(len(moving), "node"), err)
		}
		if len(moving) == 0 {
			break
		}
		if !sleep.For(ctx, pause) {
			return ctx.Err()
		}
	}
	r.report.print(fmt.Sprintf("%d %s, %d left alone, %d failed.", results[arrived], target, results[leftAlone],
		results[failed]))
	if results[failed] > 0 {
		return fmt.Errorf("%s did not become %s; \"unironic explain NODE\" shows the ways out",
			counted(results[failed], "node"), target)
	}
	return nil
}

// isOutage reports whether the server has given no answer, or a 5xx.
func isOutage(err error) bool {
	status := client.Status(err)
	return status == 0 || status >= http.StatusInternalServerError
}

// step looks at the node, and then sends the next verb or settles the result.
func (m *mover) step(ctx context.Context, api server) error {
	now, err := api.status(ctx, m.stored.UUID)
	if client.Status(err) == http.StatusNotFound {
		m.result, m.remark = failed, "it has been deleted"
		return nil
	} else if err != nil {
		return err
	}
	verb := m.next(now)
	if verb == "" {
		return nil
	}
	// After a lost answer the state shows whether the verb has arrived. If not, it is sent again.
	if err = api.request(ctx, m.stored.UUID, verb); err != nil && isOutage(err) {
		return err
	}
	m.sent[verb], m.refusal = true, err
	return nil
}

// next returns "" while the node is at work, and once it has a result.
func (m *mover) next(now status) lifecycle.Event {
	atStage := slices.Contains(stages, now.State)
	isCleaning := (now.State == model.Cleaning || now.State == model.CleanWait) && now.Target == m.target
	switch {
	case now.State == m.target:
		m.result = arrived
	case now.State == model.CleanFailed && m.target == model.Available:
		m.fail(now)
	case !atStage && !isCleaning:
		m.result, m.remark = leftAlone, "it is "+string(now.State)
	case now.Maintenance:
		m.result, m.remark = leftAlone, "it is "+string(now.State)+", and in maintenance"
	case now.Reservation != "" || now.State == model.Verifying || isCleaning:
	case m.target == model.Available && !willBeErased(m.node, m.target):
		m.result, m.remark = leftAlone, "it was "+string(m.stored.State)+" when this run began"
	default:
		verb := lifecycle.Manage
		if now.State == model.Manageable {
			verb = lifecycle.Provide
		}
		if !m.sent[verb] {
			return verb
		}
		m.fail(now)
	}
	return ""
}

func (m *mover) fail(now status) {
	m.result, m.remark = failed, "it is "+string(now.State)+": "+cmp.Or(now.LastError, "somebody has moved it")
	if m.refusal != nil {
		m.remark = cmp.Or(refusalOfRow(m.refusal), m.refusal.Error())
	}
}
